// Fourier transforms on the CPU: the native half of FFT.toy.

#include <array>
#include <bit>
#include <complex>
#include <cstdint>
#include <numbers>
#include <optional>
#include <vector>

namespace toy {
namespace {

/// A direct transform takes time in proportion to each prime factor of the length.
constexpr size_t kLargestDirectFactor = 61;

bool hasLargeFactor(size_t length) {
  for (size_t factor = 2; factor <= kLargestDirectFactor; ++factor) {
    while (length % factor == 0) length /= factor;
  }
  return length > 1;
}

using Number = std::complex<double>;

/// The standard's product also tests for infinities, which keeps it out of vectors.
Number times(Number a, Number b) {
  return {(a.real() * b.real()) - (a.imag() * b.imag()), (a.real() * b.imag()) + (a.imag() * b.real())};
}

Number timesMinusI(Number a) { return {a.imag(), -a.real()}; }

/// A forward transform of a length with small factors, by Stockham's method: a pass for each factor, from
/// one buffer to the other, which leaves the result in order.
class DirectTransform {
 public:
  explicit DirectTransform(size_t length) : roots_(length), other_(length) {
    for (size_t k = 0; k < length; ++k)
      roots_[k] =
          std::polar(1.0, -2 * std::numbers::pi * static_cast<double>(k) / static_cast<double>(length));
  }

  void run(std::vector<Number>& data) {
    for (size_t done = 1; done < roots_.size(); data.swap(other_)) {
      const size_t rest = roots_.size() / done;
      size_t radix = rest % 4 == 0 ? 4 : 2;
      while (rest % radix != 0) ++radix;
      static constexpr std::array kPasses{&DirectTransform::runPass<0>, &DirectTransform::runPass<2>,
                                          &DirectTransform::runPass<3>, &DirectTransform::runPass<4>,
                                          &DirectTransform::runPass<5>};
      (this->*kPasses[radix <= 5 ? radix - 1 : 0])(data.data(), other_.data(), done, radix);
      done *= radix;
    }
  }

 private:
  /// Splits each of `count` interleaved sequences into `radix`. `Known` is that, or 0.
  template <size_t Known>
  void runPass(const Number* from, Number* to, size_t count, size_t anyRadix) const {
    const size_t radix = Known != 0 ? Known : anyRadix;
    const size_t apart = roots_.size() / radix;
    std::array<Number, Known != 0 ? Known : kLargestDirectFactor> terms;
    auto sums = terms;
    for (size_t start = 0; start < apart; start += count) {
      for (size_t sequence = 0; sequence < count; ++sequence) {
#pragma GCC unroll 5
        for (size_t k = 0; k < radix; ++k) terms[k] = from[start + sequence + (k * apart)];
        combine<Known>(terms.data(), sums.data(), radix, apart);
        Number* const out = to + (start * radix) + sequence;
        out[0] = sums[0];
#pragma GCC unroll 5
        for (size_t k = 1; k < radix; ++k) out[k * count] = times(sums[k], roots_[start * k]);
      }
    }
  }

  /// The transform of `radix` terms, whose roots are `apart` in the table.
  template <size_t Known>
  void combine(const Number* terms, Number* sums, size_t radix, size_t apart) const {
    if constexpr (Known == 2) {
      sums[0] = terms[0] + terms[1];
      sums[1] = terms[0] - terms[1];
    } else if constexpr (Known == 4) {
      const Number even = terms[0] + terms[2];
      const Number odd = terms[1] + terms[3];
      const Number difference = terms[0] - terms[2];
      const Number turned = timesMinusI(terms[1] - terms[3]);
      sums[0] = even + odd;
      sums[1] = difference + turned;
      sums[2] = even - odd;
      sums[3] = difference - turned;
    } else {
      // An odd radix pairs each term, and each sum, with its mirror image.
      sums[0] = terms[0];
#pragma GCC unroll 2
      for (size_t k = 1; k <= radix / 2; ++k) {
        Number cosines = terms[0];
        Number sines;
#pragma GCC unroll 2
        for (size_t j = 1; j <= radix / 2; ++j) {
          const Number root = roots_[j * k % radix * apart];
          cosines += (terms[j] + terms[radix - j]) * root.real();
          sines += (terms[j] - terms[radix - j]) * root.imag();
        }
        sums[0] += terms[k] + terms[radix - k];
        sums[k] = cosines - timesMinusI(sines);
        sums[radix - k] = cosines + timesMinusI(sines);
      }
    }
  }

  std::vector<Number> roots_;
  std::vector<Number> other_;
};

/// A forward transform of one length. One with a large prime factor is a convolution with a chirp
/// (Bluestein's method), by transforms whose length is a power of two.
class Transform {
 public:
  explicit Transform(size_t length)
      : length_(length),
        data_(hasLargeFactor(length) ? std::bit_ceil((2 * length) - 1) : length),
        direct_(data_.size()) {
    if (data_.size() == length) return;
    for (size_t k = 0, square = 0; k < length; square = (square + (2 * k) + 1) % (2 * length), ++k) {
      chirp_.push_back(
          std::polar(1.0, -std::numbers::pi * static_cast<double>(square) / static_cast<double>(length)));
      data_[k] = data_[(data_.size() - k) % data_.size()] =
          conj(chirp_[k]) / static_cast<double>(data_.size());
    }
    filter_ = data_;
    direct_.run(filter_);
  }

  size_t length() const { return length_; }

  /// The inverse, without its factor, is the conjugate of the transform of the conjugates.
  template <class Real>
  void run(std::complex<Real>* line, size_t step, bool isInverse) {
    const auto oriented = [&](Number value) { return isInverse ? conj(value) : value; };
    for (size_t k = 0; k < length_; ++k) data_[k] = oriented(line[k * step]);
    if (chirp_.empty()) {
      direct_.run(data_);
    } else {
      convolve();
    }
    for (size_t k = 0; k < length_; ++k) line[k * step] = oriented(data_[k]);
  }

 private:
  void convolve() {
    for (size_t k = 0; k < data_.size(); ++k) data_[k] = k < length_ ? times(data_[k], chirp_[k]) : 0;
    direct_.run(data_);
    for (size_t k = 0; k < data_.size(); ++k) data_[k] = conj(times(data_[k], filter_[k]));
    direct_.run(data_);
    for (size_t k = 0; k < length_; ++k) data_[k] = times(conj(data_[k]), chirp_[k]);
  }

  size_t length_;
  std::vector<Number> data_;
  DirectTransform direct_;
  std::vector<Number> chirp_;
  std::vector<Number> filter_;
};

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): C symbols
extern "C" {

/// Transforms, in place, the lines from `first` to before `end` along one dimension of a dense array of
/// complex numbers. A line has `length` elements, which are `step` apart.
void toy_fourier_lines(void* data, bool isDouble, int64_t length, int64_t step, int64_t first, int64_t end,
                       bool isInverse) {
  thread_local std::optional<Transform> transform;
  if (!transform || transform->length() != static_cast<size_t>(length)) transform.emplace(length);
  for (int64_t line = first; line < end; ++line) {
    const int64_t start = (line / step * step * length) + (line % step);
    if (isDouble) {
      transform->run(static_cast<std::complex<double>*>(data) + start, step, isInverse);
    } else {
      transform->run(static_cast<std::complex<float>*>(data) + start, step, isInverse);
    }
  }
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming)

}  // namespace toy
