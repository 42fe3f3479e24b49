#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "nxa/expr.hpp"
#include "nxa/group.hpp"

namespace nxa {

using NamedArrays = std::map<std::string, Expr>;

/// A parsed pipeline, such as "x[::2] | cast(bf16)". Immutable, and cheap to copy.
///
/// The message of an Error about the text has further lines, ready to print: the pipeline with
/// carets under the place, and the dtypes and shapes that reached it.
class Pipeline {
 public:
  /// `names` are the arrays, beside `x`, that the text may use. Throws Error for a name that the
  /// language cannot spell or reserves, and for every mistake that shows without dtypes and shapes.
  explicit Pipeline(std::string text, std::vector<std::string> names = {});

  /// Whether the result depends on the array of this name; the input is "x".
  [[nodiscard]] bool uses(std::string_view name) const;

  /// The result for these arrays. Reads only coordinates and, under `options`, the values that
  /// decide a shape, as in `x[x > 0]`. Throws Error if a dtype or shape does not fit, if an array
  /// that the pipeline uses is missing, or if there is an `x` and it is not used.
  [[nodiscard]] Expr apply(const std::optional<Expr>& x = {}, const NamedArrays& named = {},
                           const Options& options = {}) const;

  /// The same where any of them, or the result, may be a group. Operations then apply to each of
  /// its data arrays, or to those of `x` that `choice` takes. Without one, it is an error to cast a
  /// group's integers to floats along with its floats.
  [[nodiscard]] Value apply_to(const std::optional<Value>& x,
                               const std::map<std::string, Value>& named = {},
                               const Options& options = {}, const Choice& choice = {}) const;

  /// Private to the library.
  struct Program;
  [[nodiscard]] const Program& program() const { return *program_; }

 private:
  std::shared_ptr<const Program> program_;
};

}  // namespace nxa
