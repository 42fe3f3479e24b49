#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "nxa/group.hpp"
#include "nxa/plan.hpp"

namespace nxa {

struct SaveOptions {
  std::string format = {};          ///< By default from the suffix.
  bool overwrite = false;           ///< Whether an existing file or array may be replaced.
  std::string compression = {};     ///< "none", "gzip" or "zstd:3"; by default the format's own.
  std::optional<Dims> chunks = {};  ///< For the arrays of its rank; -1 is a whole axis.
  bool keep_layout = false;         ///< Store a view as that view, in an nxa file.

  /// Add to an HDF5 file itself instead of a copy: faster, but a crash can damage it.
  bool in_place = false;

  /// If not 0, write a folder of safetensors shards of at most this many bytes.
  std::int64_t shard_size = 0;

  /// Leave out what the format cannot hold, with a warning, instead of failing.
  bool allow_loss = false;

  /// The chunks' extents along the axes of these names, for each array that has one of them. Its
  /// other extents are automatic. This comes before `chunks`.
  std::map<std::string, std::int64_t> axis_chunks = {};

  /// Write CSV with a header and a row for each element: its coordinates, then the value of each
  /// data array. Saving to "-" prints that.
  bool table = false;

  /// For Zarr: the shape of the files that each hold many chunks, a multiple of theirs. It applies
  /// as `chunks` does. By default a copy that keeps its chunks keeps its shards.
  std::optional<Dims> shards = {};

  /// As `axis_chunks`. Along the other axes a shard holds one chunk.
  std::map<std::string, std::int64_t> axis_shards = {};

  /// 2 or 3. By default that of the store that is added to, or else 3.
  std::optional<std::int64_t> zarr_format = {};
};

/// Where and how arrays are saved: PATH, or PATH:NAME to add to a file and keep what it holds. The
/// path "-" is standard output. Every write is all or nothing, and may replace one of its inputs.
///
/// Without a format or a known suffix, it is a model's folder if it ends in '/', or if the group
/// that is saved was read from one. That gets the input's shards and its other files.
class Output {
 public:
  /// Throws Error if the format is unknown, or has no use for an option. Only saving can tell
  /// whether a path without a known suffix will do. Changes no file.
  explicit Output(const std::string& output, const SaveOptions& how = {});

  [[nodiscard]] std::string_view format() const;
  [[nodiscard]] bool holds_attributes() const;

  /// If it is among `inputs`, which must not be open yet: waits for any run that is changing it,
  /// and keeps the next ones waiting while this lives. Else saving could undo their work.
  void lock_if_among(std::span<const std::string> inputs, const Options& options = {});

  /// Members keep their full names, unless the output has a name, which then replaces the group's.
  /// Warns once of all that the format cannot hold. An array that cannot be read, or an option
  /// that applies to nothing, is an error before anything is written.
  void save(const Group& group, const Options& options = {}) const;

  /// Under the output's name, else its own, else "data".
  void save(const Variable& variable, const Options& options = {}) const;

  /// What saving it would cost.
  [[nodiscard]] PlanSummary plan(const Variable& variable, const Options& options = {}) const;

  /// Private to the library.
  struct State;

 private:
  std::shared_ptr<State> state_;
};

/// Writes what `make` gives to a file of any kind, all or nothing. It is called once `path` is
/// known to be free, or to be replaced.
void save_bytes(const std::string& path, bool overwrite,
                const std::function<std::vector<std::byte>()>& make);

}  // namespace nxa
