// Open HDF5 files, and the way from a name to an object. Links are followed here, not by the
// library, so that each other file passes the same-folder rule and each object knows its file.
#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "formats/hdf5/library.hpp"
#include "formats/storage/input_file.hpp"

namespace nxa::hdf5 {

/// File access properties with a bounded metadata cache. `unnamed` is for a path from path_of().
[[nodiscard]] Id file_access(bool unnamed);

/// Whether this process has an OpenFile of it.
[[nodiscard]] bool is_open_for_reading(const FileVersion& file);

/// A file that is open for reading.
class OpenFile {
 public:
  OpenFile(std::shared_ptr<InputFile> input, bool allow_external);

  [[nodiscard]] const std::shared_ptr<InputFile>& input() const { return input_; }
  [[nodiscard]] hid_t id() const { return id_; }

  /// Properties under which a dataset's files of raw data count from this file's folder.
  [[nodiscard]] hid_t object_access() const { return object_access_; }

  /// The same under every name of the file, and however often it is opened.
  [[nodiscard]] std::array<std::uint64_t, 2> identity() const { return identity_; }

  /// Throws Error if it is shorter than it was. The library reads zeros past a file's end.
  void check_length() const;

  /// Of the file of raw data that this one calls `name`, which becomes a part of the input; nothing
  /// if it is missing. Throws Obstacle if the same-folder rule forbids it.
  [[nodiscard]] std::optional<std::int64_t> raw_file_size(const std::string& name) const;

  /// Opens the HDF5 file that this one calls `name`; null if it is missing. Throws likewise.
  [[nodiscard]] std::shared_ptr<OpenFile> open_linked(const std::string& name) const;

 private:
  [[nodiscard]] std::optional<std::filesystem::path> find(const std::string& name) const;

  std::shared_ptr<InputFile> input_;
  bool allow_external_;
  std::array<std::uint64_t, 2> identity_{};
  std::shared_ptr<const FileVersion> cached_version_;
  Id object_access_;
  Id id_;
};

/// A group, a dataset or a named datatype.
struct Object {
  using Identity = std::array<std::uint64_t, 4>;

  std::shared_ptr<OpenFile> file;
  Id id;

  [[nodiscard]] bool is_group() const { return H5Iget_type(id) == H5I_GROUP; }
  [[nodiscard]] bool is_dataset() const { return H5Iget_type(id) == H5I_DATASET; }
  [[nodiscard]] Identity identity() const;
};

/// A link that leads to nothing.
class BrokenLink : public Obstacle {
 public:
  explicit BrokenLink(const std::string& reason) : Obstacle(reason, Obstacle::Kind::not_numeric) {}
};

[[nodiscard]] Object root_of(const std::shared_ptr<OpenFile>& file);

/// The parts of "a/b", without empty ones and ".".
[[nodiscard]] std::vector<std::string> split_path(std::string_view path);

struct Link {
  std::string name;
  bool hard = false;
  std::int64_t order = 0;
};

/// In the order of their creation where the group knows it, else of their names.
[[nodiscard]] std::vector<Link> links_of(hid_t group);

/// The path that the link at `path` holds, if it is a soft link of the root's own file.
[[nodiscard]] std::optional<std::string> soft_link_target(const Object& root,
                                                          const std::string& path);

/// What the group's link `name` leads to; nothing if it has no such link.
[[nodiscard]] std::optional<Object> follow_link(const Object& group, const std::string& name);

/// The same for each part of `path` in turn.
[[nodiscard]] std::optional<Object> follow_path(const Object& group, std::string_view path);

}  // namespace nxa::hdf5
