// Where a MATLAB file's values lie. Failures throw Error, starting with the file's name.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>

#include "formats/format/contents.hpp"
#include "formats/storage/input_file.hpp"

namespace nxa::mat {

inline constexpr std::int64_t max_name_bytes = 4096;
inline constexpr std::int64_t max_objects = 1'000'000;

/// Gives a new cursor on the same bytes, if they are a stream.
using OpenBytes = std::function<std::shared_ptr<ByteSource>()>;

/// Numbers in a row, in as narrow a type as holds them.
struct Numbers {
  Dtype dtype = Dtype::uint8;
  std::int64_t offset = 0;
  std::int64_t bytes = 0;
  bool is_utf8 = false;
};

struct Matrix {
  ArrayInfo info;
  OpenBytes open;
  bool is_big_endian = false;
  Numbers real;

  /// Set if it is complex. Finding that part of a compressed matrix takes as long as reading it.
  std::function<Numbers(ByteSource&)> find_imaginary;

  std::int64_t characters = 0;  ///< Of each string, if it is text.
};

/// All that one variable holds, by full names.
struct Objects {
  std::map<std::string, Matrix> matrices;
  std::map<std::string, Attributes> groups;
  std::map<std::string, Unsupported> unsupported;
};

/// Each variable by its name, as the call that reads its structure. Of two with one name the later
/// counts, as in MATLAB.
using Variables = std::map<std::string, std::function<Objects()>>;

[[nodiscard]] bool is_version4(InputFile& file);
[[nodiscard]] Variables variables_of_version4(const std::shared_ptr<InputFile>& file);

/// Versions 6 and 7 have its structure.
[[nodiscard]] bool is_version5(InputFile& file);

/// A compressed struct is inflated to $TMPDIR, unless it will only be listed.
[[nodiscard]] Variables variables_of_version5(const std::shared_ptr<InputFile>& file,
                                              bool list_only);

}  // namespace nxa::mat
