// What every file format implements. Failures throw Error, starting with the file's name.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "attributes/attributes.hpp"
#include "engine/sink.hpp"
#include "engine/source.hpp"
#include "formats/codecs/compression.hpp"
#include "formats/format/contents.hpp"
#include "formats/format/writer.hpp"
#include "formats/storage/write_options.hpp"
#include "nxa/raw_layout.hpp"

namespace nxa {

class InputFile;
class Reader;

struct ReadOptions {
  std::optional<Dtype> dtype;  ///< Of elements whose type the file does not tell.
  bool allow_external = false;
  Warn warn;

  /// Whether no array will be opened, so that listing a stream need not keep its data.
  bool list_only = false;

  /// Whether quantised elements, which only their format can decode, are given as their bytes.
  bool stored = false;

  bool joins = false;                   ///< Whether ArrayInfo::chunk_coding is worth its time.
  std::optional<RawLayout> raw;         ///< An error for any other format.
  int threads = 0;                      ///< For parsing text; as in Options.
  std::vector<std::int64_t> skip_rows;  ///< As in LoadOptions.

  /// Opens a file of named arrays that is a part of the input, in the format of its own content.
  std::unique_ptr<Reader> (*open_part)(const std::shared_ptr<InputFile>& file,
                                       const ReadOptions& options) = nullptr;
};

struct OpenArray {
  ArrayInfo info;
  std::shared_ptr<Source> source;  ///< Stays valid after its Reader is gone.
};

/// An open file.
class Reader {
 public:
  virtual ~Reader() = default;

  /// The object `name` and all below it, from metadata alone; nothing if there is no such object.
  /// Large attributes may be Shelved.
  /// A stream is spooled, so that its arrays can then be opened in any order, unless it seems to
  /// hold just one beside its coordinates. That can then be evaluated once, and finish() must
  /// follow.
  [[nodiscard]] virtual Contents list(const std::string& name) = 0;

  /// Nothing if `name` is absent or a group. Throws, with the reason, if it is Unsupported.
  /// The name "" may give the one data array of a file that tells of it.
  /// Takes no longer in a file of many arrays than it must.
  [[nodiscard]] virtual std::optional<OpenArray> open(const std::string& name) = 0;

  using Visit = std::function<void(const OpenArray& array)>;

  /// As list(), and visits each array on the way, in any order. A stream is not spooled where the
  /// format can help it, so a Source serves only during its visit, for one evaluation.
  virtual Contents walk(const std::string& name, const Visit& visit);

  /// Reads a stream to its end. Throws Error if it holds more than list() has told.
  virtual void finish() {}

  /// Checks the bytes that belong to no array, where the format protects them. Throws Damage.
  virtual void verify_rest() {}

  /// What a folder that is made of the object `name` takes over. Throws Error if that would pass
  /// for a whole model, and be a part of one.
  [[nodiscard]] virtual InputFolder folder(const std::string& /*name*/) { return {}; }
};

struct Format {
  std::string_view name;
  std::vector<std::string_view> suffixes;  ///< In lower case, with the point.

  bool has_names = false;        ///< Whether a file holds named arrays, and can be added to.
  bool has_bare_arrays = false;  ///< Whether a file may instead be one array, named "".
  bool has_attributes = false;
  bool has_chunks = false;
  bool has_text = false;
  bool is_folder = false;      ///< Whether it always is one.
  bool has_shards = false;     ///< Whether it takes WriteOptions::shard_size.
  bool adds_in_place = false;  ///< Whether it takes WriteOptions::in_place.
  bool has_layouts = false;    ///< Whether it stores an ArraySpec's view.
  bool adopts = false;         ///< Whether its writer takes over objects of an Outline's original.
  std::vector<Compression::Codec> codecs;  ///< Those that it writes, beside `none`.

  /// Whether the content is of this format. Consumes nothing.
  bool (*probe)(InputFile& file) = nullptr;

  std::unique_ptr<Reader> (*open)(const std::shared_ptr<InputFile>& file,
                                  const ReadOptions& options) = nullptr;

  /// The path "-" is standard output.
  std::unique_ptr<Writer> (*create)(const std::filesystem::path& path,
                                    const WriteOptions& options) = nullptr;

  /// The sink that add_array would give in a regular file, so that a plan can be made without one.
  SinkTraits (*sink_traits)(const ArraySpec& spec) = nullptr;

  /// From the terms that one of its sinks has given (elements/twin.hpp).
  std::unique_ptr<Sink> (*twin)(Cargo& terms) = nullptr;

  /// Whether a file of this name is for NetCDF's readers. Null is no.
  bool (*is_netcdf)(const std::filesystem::path& path) = nullptr;

  /// In any letter case.
  [[nodiscard]] bool has_suffix(std::string_view path) const;
};

}  // namespace nxa
