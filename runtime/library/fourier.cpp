// Fourier transforms on the CPU, with Eigen's version of KISS FFT: the native half of FFT.toy.

#include <bit>
#include <complex>
#include <cstdint>
#include <numbers>
#include <optional>
#include <unsupported/Eigen/FFT>
#include <vector>

namespace toy {
namespace {

/// KISS FFT takes time in proportion to each prime factor of the length.
constexpr size_t kLargestDirectFactor = 61;

bool hasLargeFactor(size_t length) {
  for (size_t factor = 2; factor <= kLargestDirectFactor; ++factor) {
    while (length % factor == 0) length /= factor;
  }
  return length > 1;
}

/// A forward transform of one length. One with a large prime factor is a convolution with a chirp
/// (Bluestein's method), by transforms whose length is a power of two.
class Transform {
 public:
  using Number = std::complex<double>;

  explicit Transform(size_t length)
      : length_(length),
        input_(hasLargeFactor(length) ? std::bit_ceil((2 * length) - 1) : length),
        output_(input_.size()) {
    if (input_.size() == length) return;
    for (size_t k = 0, square = 0; k < length; square = (square + (2 * k) + 1) % (2 * length), ++k) {
      chirp_.push_back(
          std::polar(1.0, -std::numbers::pi * static_cast<double>(square) / static_cast<double>(length)));
      input_[k] = input_[(input_.size() - k) % input_.size()] =
          conj(chirp_[k]) / static_cast<double>(input_.size());
    }
    filter_.resize(input_.size());
    transformInto(filter_);
  }

  size_t length() const { return length_; }

  /// The inverse, without its factor, is the conjugate of the transform of the conjugates.
  template <class Real>
  void run(std::complex<Real>* line, size_t step, bool isInverse) {
    const auto oriented = [&](Number value) { return isInverse ? conj(value) : value; };
    for (size_t k = 0; k < length_; ++k) input_[k] = oriented(line[k * step]);
    if (chirp_.empty()) {
      transformInto(output_);
    } else {
      convolve();
    }
    for (size_t k = 0; k < length_; ++k) line[k * step] = oriented(output_[k]);
  }

 private:
  void transformInto(std::vector<Number>& result) {
    // Eigen cannot transform one element.
    if (input_.size() <= 1) {
      result = input_;
    } else {
      plan_.fwd(result.data(), input_.data(), std::ssize(input_));
    }
  }

  void convolve() {
    for (size_t k = 0; k < input_.size(); ++k) input_[k] = k < length_ ? input_[k] * chirp_[k] : 0;
    transformInto(output_);
    for (size_t k = 0; k < input_.size(); ++k) input_[k] = conj(output_[k] * filter_[k]);
    transformInto(output_);
    for (size_t k = 0; k < length_; ++k) output_[k] = conj(output_[k]) * chirp_[k];
  }

  size_t length_;
  std::vector<Number> input_;
  std::vector<Number> output_;
  Eigen::FFT<double> plan_;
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
