// HDF5's strings, as the numbers of base/lexicon.hpp. All of it needs the library's lock.
#pragma once

#include <memory>
#include <span>
#include <string>

#include "base/lexicon.hpp"
#include "engine/sink.hpp"
#include "formats/hdf5/attributes.hpp"
#include "formats/hdf5/library.hpp"

namespace nxa::hdf5 {

/// A string datatype.
class StringType {
 public:
  explicit StringType(hid_t type);

  [[nodiscard]] const Text& text() const { return text_; }
  [[nodiscard]] bool is_variable() const { return text_.width == 0; }

  /// Of a string as the library gives it.
  [[nodiscard]] std::int64_t bytes() const {
    return is_variable() ? std::int64_t{sizeof(char*)} : text_.width;
  }

  /// Writes the numbers of such strings, and frees what the library has allocated for them.
  void take(std::span<const std::byte> strings, std::byte* numbers) const;

 private:
  Text text_;
  H5T_str_t padding_;
};

/// Bytes keep their width, but NetCDF has only characters and strings of any length.
[[nodiscard]] Id type_of(const Text& text, Flavour flavour);

/// Writes a dataset of such a type, and locks for itself. `context` is for messages.
[[nodiscard]] std::unique_ptr<Sink> string_sink(const Id& dataset, const Dims& chunk,
                                                std::string context);

}  // namespace nxa::hdf5
