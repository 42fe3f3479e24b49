// From what users type, PATH or PATH:NAME, to what a format's writer needs.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "formats/format/format.hpp"
#include "nxa/output.hpp"

namespace nxa {

struct Output::State {
  std::string path;                 ///< As typed; "-" is standard output.
  std::optional<std::string> name;  ///< Without a leading '/'.
  const Format* format = nullptr;
  SaveOptions how;
  std::optional<Compression> compression;
  std::shared_ptr<const FileLock> lock;
  std::string etag;       ///< As in WriteOptions.
  bool is_input = false;  ///< Whether the run reads the file too.
  bool is_model = false;  ///< Whether it is a model's folder.

  /// Whether only an input that is a model's folder would make it one, and give it a format.
  bool needs_model = false;

  /// For messages.
  [[nodiscard]] std::string label() const { return path == "-" ? "standard output" : path; }

  /// Throws Error if it needs a model, and `input` is none.
  void require_format(const InputFolder& input) const;

  /// Waits for any run that is changing the file, unless it has the lock already.
  void take_lock();

  /// Throws Error for a name that is empty, or could lead out of its group.
  void check_name(const std::string& member) const;

  /// Extents of -1, or past the array's, become the array's. Throws Error if the format has none.
  [[nodiscard]] Dims fit_chunks(Dims chunks, const Dims& shape) const;

  /// The same, but any format passes.
  [[nodiscard]] Dims fit_shards(const Dims& shards, const Dims& shape) const;

  /// Those that `axis_chunks` asks for; nothing if the array has none of its axes.
  [[nodiscard]] std::optional<Dims> chunks_by_name(const ArraySpec& spec) const;

  /// Those that the options ask for, if any. `is_alone` makes those of another rank an error.
  [[nodiscard]] std::optional<Dims> shards_for(const ArraySpec& spec, bool is_alone) const;

  /// Throws Error if the format lacks it.
  void check_codec(Compression::Codec codec) const;

  /// Starts the file, or with a name adds to it.
  [[nodiscard]] std::unique_ptr<Writer> open_writer(const Warn& warn, InputFolder input,
                                                    bool is_shared) const;
};

}  // namespace nxa
