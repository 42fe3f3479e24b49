// Arrays in files, named as the nxa command names them: "a.npy", or "run.h5:/grid/temp".
// Failures throw Error, starting with the file's name.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "nxa/error.hpp"
#include "nxa/group.hpp"
#include "nxa/output.hpp"
#include "nxa/raw_layout.hpp"

namespace nxa {

struct LoadOptions {
  std::string format = {};  ///< Such as "npy"; by default from the content, else the suffix.
  std::optional<Dtype> dtype = {};       ///< Of elements whose type the file does not tell.
  bool allow_external = false;           ///< Follow what the file names outside its own folder.
  std::optional<std::string> name = {};  ///< In place of one after a colon.
  std::optional<RawLayout> layout = {};  ///< An error for any format but raw.

  // Values are decoded by the CF conventions' scale, offset and fill, or a checkpoint's scales.
  bool raw = false;     ///< Give the stored values and attributes instead.
  bool unpack = false;  ///< Save them decoded, even if they are only moved.

  // A pipe is read once, as it arrives, where its format allows.
  bool reread = false;         ///< Copy it to $TMPDIR, so that it can be evaluated many times.
  bool metadata_only = false;  ///< Keep none of its elements, as nothing will be evaluated.

  /// The rows of a CSV table to leave out. The first below its header is 0, and the last is -1.
  std::vector<std::int64_t> skip_rows = {};
};

/// The whole file, or the group or array that the input names, from its metadata alone. The file
/// stays open while any of its variables lives, and an evaluation fails if it has been written to
/// since.
[[nodiscard]] Group open(const std::string& input, const LoadOptions& how = {},
                         const Options& options = {});

/// The array that the input names, or else the file's only data array, with its coordinates. It
/// lists no more of the file than it must.
[[nodiscard]] Variable open_variable(const std::string& input, const LoadOptions& how = {},
                                     const Options& options = {});

/// The same, or else the group, if it has several data arrays.
[[nodiscard]] Value open_value(const std::string& input, const LoadOptions& how = {},
                               const Options& options = {});

/// Its values. An evaluation reads only what it needs, so they may exceed memory.
[[nodiscard]] Expr load_lazy(const std::string& input, const LoadOptions& how = {},
                             const Options& options = {});

/// All of them, in a fresh C-contiguous array.
[[nodiscard]] Array load(const std::string& input, const LoadOptions& how = {},
                         const Options& options = {});

/// `group` has its name and its input, and its members too unless that is a pipe.
using VisitVariable =
    std::function<void(const Group& group, const std::string& name, const Variable& variable)>;

/// As open(), and visits each variable on the way. Those of a pipe come as they arrive, and serve
/// only during their visit, for one evaluation. `check` sees the group first, or of a pipe last.
void for_each_variable(const std::string& input, const std::function<void(const Group&)>& check,
                       const VisitVariable& visit, const LoadOptions& how = {},
                       const Options& options = {});

struct Joining {
  bool stack = false;  ///< Whether the axis is a new one.

  /// Of the result, by number or name; a negative one counts from the end. By default the unlimited
  /// one, or else the first, where a new one with a name is too.
  std::variant<std::monostate, std::int64_t, std::string> axis = {};

  Selection selection = {};  ///< What is taken of each input.
  Choice choice = {};        ///< What is joined of that.
};

/// The arrays of any number of inputs, end to end, each decoded by itself. Their dtypes promote,
/// and their coordinates are joined too. The result has the first one's attributes, and the name if
/// all share it. Throws Error, naming the input, if a shape, a grid or units do not fit.
///
/// Groups, as open_value() tells them, are joined by name. Arrays that are not chosen, or lack the
/// axis, come once; they are read now, as they must be equal in all inputs.
///
/// Each input is opened now, and again when it is read; at most 16 are open at a time. Those that
/// cannot well be read that way, such as pipes and text, are copied now to one file in $TMPDIR.
[[nodiscard]] Value join(const std::vector<std::string>& inputs, const Joining& joining,
                         const LoadOptions& how = {}, const Options& options = {});

/// Reads all that `selection` takes, and checks every checksum. It goes on after a failure where
/// it can, and tells `report` of each, as Damage or another Error. Returns what it has checked.
Group verify(const std::string& input, const Selection& selection,
             const std::function<void(const Error&)>& report, const LoadOptions& how = {},
             const Options& options = {});

/// As Output::save. An expression is saved as a variable without a name.
void save(const std::string& output, const Group& group, const SaveOptions& how = {},
          const Options& options = {});
void save(const std::string& output, const Variable& variable, const SaveOptions& how = {},
          const Options& options = {});
void save(const std::string& output, const Expr& expr, const SaveOptions& how = {},
          const Options& options = {});

struct FileFormat {
  std::string_view name;
  std::vector<std::string_view> suffixes;  ///< In lower case, with the point.
};

[[nodiscard]] std::vector<FileFormat> file_formats();

/// The name of the format whose suffix `path` has, perhaps before .gz or .zst; "" if there is none.
[[nodiscard]] std::string_view format_by_suffix(std::string_view path);

/// An input with a mark such as "***@" in place of its URL's query and password, as messages show
/// it. In this process it opens what the input does.
[[nodiscard]] std::string without_secrets(std::string_view text);

}  // namespace nxa
