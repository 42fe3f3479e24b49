// What every file format implements. Names have no leading '/'; the root group, and the one array
// of a format without names, are "". Failures throw Error, starting with the file's name.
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
#include "formats/storage/write_options.hpp"

namespace nxa {

class InputFile;
class Conversion;

struct ArrayInfo {
  std::string name;
  Dtype dtype{};
  Layout layout;
  std::optional<Dims> chunks;
  std::string compression;  ///< A codec's name, or "".
  std::int64_t stored_bytes = 0;
  Attributes attributes;
  std::vector<std::string> axis_names;  ///< None, or one for each axis, where "" is no name.
};

struct GroupInfo {
  std::string name;
  Attributes attributes;
};

/// An object that nxa lists but does not read.
struct Unsupported {
  std::string name;
  Message reason;        ///< Names the type or the filter: "strings", "the unknown filter 307".
  bool numeric = false;  ///< Whether it holds numbers, which a whole-file job may not skip.
};

/// Each list is in name order.
struct Contents {
  std::vector<GroupInfo> groups;
  std::vector<ArrayInfo> arrays;
  std::vector<Unsupported> unsupported;

  /// Attributes of a type that nxa does not read: their object's name, and their own as the reason.
  std::vector<Unsupported> unread_attributes;
};

/// How the elements of a raw file lie, which it cannot tell itself.
struct RawOptions {
  Dims shape = {-1};  ///< One extent may be -1, for as many as the file holds.
  std::int64_t skip = 0;
  bool big_endian = false;
  bool fortran_order = false;
};

struct ReadOptions {
  std::optional<Dtype> dtype;  ///< Of elements whose type the file does not tell.
  bool allow_external = false;
  Warn warn;

  /// Whether no array will be opened, so that listing a stream need not keep its data.
  bool list_only = false;

  std::optional<RawOptions> raw;  ///< An error for any other format.
  bool spool = false;   ///< Whether open_input spools a stream, so that it can be read again.
  bool unpack = false;  ///< As in formats/unpack.hpp; open_input sees to it.
  int threads = 0;      ///< For parsing text; as in Options.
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
  /// hold just one. That can then be evaluated once, and finish() must follow.
  [[nodiscard]] virtual Contents list(const std::string& name) = 0;

  /// Nothing if `name` is absent or a group. Throws, with the reason, if it is Unsupported.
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
};

/// An array to be written.
struct ArraySpec {
  std::string name;
  Dtype dtype{};
  Dims shape;
  Attributes attributes;
  std::optional<Dims> chunks;  ///< One extent per axis, from 1 to the array's; else automatic.
  std::optional<Compression> compression;  ///< Else the format's default.
  std::vector<std::string> axis_names;  ///< As in ArrayInfo; a format may have no place for them.

  /// For a format that has layouts: the array is this view of the elements that are written, which
  /// `shape` and `chunks` then describe, and whose positions are their places in C order.
  std::optional<Layout> view;

  /// Those of the input, if it has the same shape. Automatic chunks fit into them.
  std::optional<Dims> input_chunks;
};

/// A file being written, all or nothing: until commit() the destination is what it was, and
/// destroying the writer leaves no trace.
class Writer {
 public:
  virtual ~Writer() = default;

  /// Tells, before anything is added, the arrays that will be, in their order. Without this call
  /// there is exactly one.
  virtual void announce(std::span<const ArraySpec> /*arrays*/) {}

  /// Makes a group, or sets attributes of one that is there; the root is "". All groups come before
  /// the first array, parents first. Returns false if the format cannot hold the group's
  /// attributes.
  virtual bool add_group(const GroupInfo& /*group*/) { return false; }

  /// Calls `fill` once, which writes all the array's elements to the sink. Makes missing groups.
  virtual void add_array(const ArraySpec& spec, const std::function<void(Sink&)>& fill) = 0;

  /// Does all of `conversion`, in place of the calls above, so as to keep what only this format
  /// knows of its input. Returns false, having done nothing, if it has no such way.
  virtual bool transcribe(Conversion& /*conversion*/) { return false; }

  virtual void commit() = 0;
};

struct Format {
  std::string_view name;
  std::vector<std::string_view> suffixes;  ///< In lower case, with the point.

  bool has_names = false;        ///< Whether a file holds named arrays, and can be added to.
  bool has_bare_arrays = false;  ///< Whether a file may instead be one array, named "".
  bool has_attributes = false;
  bool has_chunks = false;
  bool has_shards = false;                 ///< Whether it takes WriteOptions::shard_size.
  bool adds_in_place = false;              ///< Whether it takes WriteOptions::in_place.
  bool has_layouts = false;                ///< Whether it stores an ArraySpec's view.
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

  /// In any letter case.
  [[nodiscard]] bool has_suffix(std::string_view path) const;
};

}  // namespace nxa
