#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <new>
#include <type_traits>

namespace toyc::syntax {

/// The value of a symbol, which is made at its first use. Bison's own variants would choose by the symbol's
/// kind how to move and destroy each, several times for every rule, which took half of the parser's time.
class SemanticValue {
 public:
  SemanticValue() = default;
  SemanticValue(const SemanticValue&) = delete;
  SemanticValue(SemanticValue&&) = default;
  SemanticValue& operator=(SemanticValue&&) = default;
  ~SemanticValue() = default;

  /// Bison assigns a rule's first part to its result before the action. The result starts empty instead.
  SemanticValue& operator=(const SemanticValue& /*first*/) { return *this; }  // NOLINT(cert-oop54-cpp)

  /// The grammar gives each symbol one `T`.
  template <class T>
  T& as() {
    if constexpr (std::is_scalar_v<T>) {
      return *std::launder(reinterpret_cast<T*>(scalar_.data()));
    } else {
      if (!object_) object_ = Object(new T(), [](void* object) { delete static_cast<T*>(object); });
      return *static_cast<T*>(object_.get());
    }
  }

 private:
  using Object = std::unique_ptr<void, void (*)(void*)>;

  alignas(void*) std::array<std::byte, sizeof(void*)> scalar_{};
  Object object_{nullptr, nullptr};
};

}  // namespace toyc::syntax
