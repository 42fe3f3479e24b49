#pragma once

#include <complex>
#include <concepts>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "nxa/array.hpp"
#include "nxa/options.hpp"

namespace nxa {

/// An array that is not computed yet. Its dtype and shape are known at once, and nothing is read
/// before evaluate. Immutable, cheap to copy, and safe to share between threads.
/// nxa/ops.hpp has the operations.
///
/// A C++ number is *weak*: beside an array it takes that array's dtype, unless it is of a higher
/// Kind. Alone it is bool, int64, float64 or complex128, whatever its C++ type.
class Expr {
 public:
  /// The array's elements as they will be when the expression is evaluated.
  Expr(const Array& array);

  template <class Number>
    requires std::is_arithmetic_v<Number>
  Expr(Number number) : Expr(weak(widened(number))) {}

  template <std::floating_point Part>
  Expr(std::complex<Part> number) : Expr(weak(std::complex<double>(number))) {}

  [[nodiscard]] Dtype dtype() const;
  [[nodiscard]] const Dims& shape() const;
  [[nodiscard]] int rank() const { return shape().size(); }
  [[nodiscard]] std::int64_t size() const;

  /// One for each axis, where "" is no name.
  [[nodiscard]] std::vector<std::string> axis_names() const;

  /// The arrays that label its elements, such as "lat". They undergo what their axes do.
  [[nodiscard]] std::map<std::string, Expr> coordinates() const;

  /// Private to the library.
  struct State;
  explicit Expr(std::shared_ptr<const State> state) : state_(std::move(state)) {}
  [[nodiscard]] const State& state() const { return *state_; }
  [[nodiscard]] bool is_shared() const { return state_.use_count() > 1; }

 private:
  template <class Number>
  static auto widened(Number number) {
    if constexpr (std::is_same_v<Number, bool>) {
      return number;
    } else if constexpr (std::is_floating_point_v<Number>) {
      return static_cast<double>(number);
    } else if constexpr (std::is_signed_v<Number>) {
      return static_cast<std::int64_t>(number);
    } else {
      return static_cast<std::uint64_t>(number);
    }
  }

  static Expr weak(bool number);
  static Expr weak(std::int64_t number);
  static Expr weak(std::uint64_t number);
  static Expr weak(double number);
  static Expr weak(std::complex<double> number);

  std::shared_ptr<const State> state_;
};

/// Computes `expr` into a fresh C-contiguous array on the host. Throws Refused if an array cannot
/// be claimed, and Error for a failure that depends on values.
[[nodiscard]] Array evaluate(const Expr& expr, const Options& options = {});

/// Computes `expr` into `destination`, which has its dtype and shape and any distinct layout, is
/// writable, and whose span meets no operand's; one of a sub-byte dtype must also be addressable.
/// Otherwise throws Refused before anything is written. Any other failure may leave a part written.
void evaluate(const Expr& expr, const Array& destination, const Options& options = {});

/// Each in a fresh array, by one plan: what several of them need is read once.
[[nodiscard]] std::vector<Array> evaluate_all(const std::vector<Expr>& exprs,
                                              const Options& options = {});

}  // namespace nxa
