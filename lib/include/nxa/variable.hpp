#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "nxa/attribute.hpp"
#include "nxa/expr.hpp"

namespace nxa {

/// How an array lies in a file.
struct Encoding {
  std::optional<Dims> chunks = {};
  std::string compression = {};   ///< A codec's name, such as "gzip", or "".
  std::int64_t stored_bytes = 0;  ///< -1 for Zarr on a server, which would have to list all chunks.
  std::optional<Array> fill_value = {};  ///< What Zarr's absent chunks hold. It masks nothing.
  std::optional<Dims> shards = {};       ///< The shape of Zarr's files, if each has many chunks.
};

/// How stored numbers stand for an array's values, by the CF conventions.
struct Packing {
  Dtype dtype{};          ///< Of the stored numbers.
  Attributes attributes;  ///< Such as `scale_factor` and `_FillValue`.

  /// Whether that `_FillValue` is NetCDF's default, which no file states.
  bool fill_is_implied = false;
};

/// An array as a file holds it: lazy values, with a name, attributes and an encoding.
///
/// It serves wherever an Expr does, and the result of operations on it is a Variable again, with
/// the attributes that are still true. Cheap to copy; a change leaves the copies as they were.
class Variable {
 public:
  Variable(Expr values) : values_(std::move(values)) {}

  [[nodiscard]] const Expr& values() const { return values_; }
  operator const Expr&() const { return values_; }

  /// What it was called in its file, which is its name in another unless it is given one.
  [[nodiscard]] const std::string& name() const;
  void set_name(std::string name);

  /// Without those of its packing. One of that kind that is set describes what will be stored: with
  /// a `_FillValue`, missing values are saved as that.
  [[nodiscard]] const Attributes& attributes() const;
  void set_attribute(std::string name, Attribute::Value value);
  void set_attributes(Attributes attributes);

  /// As it was read, unless one has been set. Only a file of the same format takes that over.
  [[nodiscard]] Encoding encoding() const;

  /// Asks for these chunks and this compression ("none", "gzip" or "zstd:3") wherever it is saved.
  void set_encoding(Encoding encoding);

  /// Null unless its values are decoded ones that have at most been moved. It is then saved as it
  /// was stored.
  [[nodiscard]] const Packing* packing() const;

 private:
  Expr values_;
};

/// Whether it holds strings. It can then be moved, selected from, joined and saved, and any other
/// operation throws Error. Its dtype is int64, and evaluate() gives numbers that mean nothing.
[[nodiscard]] bool is_text(const Expr& values);

/// Reads them, in C order. Throws Error unless it is text.
[[nodiscard]] std::vector<std::string> strings_of(const Expr& text, const Options& options = {});

/// The floats of `variable`, to be stored as integers of `dtype`: with a scale and an offset that
/// span them, and a `_FillValue` for NaN. Reads them once, for their least and greatest.
[[nodiscard]] Variable packed(const Variable& variable, Dtype dtype, const Options& options = {});

}  // namespace nxa
