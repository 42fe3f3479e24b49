#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <span>
#include <string>

namespace nxa {

/// An open file descriptor, which it closes. Failures throw Error with the file's name and the
/// cause. The calls that take an offset are safe from many threads.
class File {
 public:
  /// Takes over `descriptor`. `name` is for messages.
  File(int descriptor, std::string name);
  File(File&& other) noexcept;
  File& operator=(File&& other) noexcept;
  ~File();

  /// `flags` are those of open(2); a new file gets the usual permissions.
  [[nodiscard]] static File open(const std::filesystem::path& path, int flags);

  /// A file in $TMPDIR without a name, so that nothing is left of it however the process ends.
  [[nodiscard]] static File temporary();

  /// No real file: it only takes write(), and hands those bytes to `take`.
  using Take = std::function<void(std::span<const std::byte>)>;
  [[nodiscard]] static File diverted(std::string name, Take take);

  [[nodiscard]] int descriptor() const { return descriptor_; }
  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] std::int64_t size() const;

  /// Fills all of `to`; a file that ends first is an error.
  void read_at(std::int64_t offset, std::span<std::byte> to) const;
  void write_at(std::int64_t offset, std::span<const std::byte> from) const;

  /// Fills `to` from the current offset. Returns the bytes read, fewer only at the end of the file.
  [[nodiscard]] std::size_t read(std::span<std::byte> to) const;
  void write(std::span<const std::byte> from) const;

  /// Makes the file at least `bytes` long, with the disk space taken where the file system can: a
  /// full disk shows at once, and later writes are faster.
  void reserve(std::int64_t bytes) const;

  /// Throws Error for errno: "NAME: cannot ACTION: CAUSE".
  [[noreturn]] void fail_to(std::string_view action) const;

 private:
  int descriptor_;
  std::string name_;
  Take take_;
};

/// $TMPDIR
[[nodiscard]] std::string temporary_folder();

}  // namespace nxa
