#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>

namespace nxa {

/// A handle on shared memory. Copies and ranges of a buffer keep its memory alive, and share its
/// claims.
class Buffer {
 public:
  /// No bytes.
  Buffer();

  /// Fresh, zeroed, writable memory, aligned for every dtype. Throws Error if there is too little.
  [[nodiscard]] static Buffer allocate(std::int64_t bytes);

  /// The caller's memory, which must outlive every handle. Const memory is read-only.
  [[nodiscard]] static Buffer wrap(std::span<std::byte> memory);
  [[nodiscard]] static Buffer wrap(std::span<const std::byte> memory);

  /// A file's bytes, read-only. The file must not shrink while a handle lives.
  /// Throws Error if it cannot be mapped.
  [[nodiscard]] static Buffer map_file(const std::filesystem::path& path);

  /// `bytes` of this memory from `offset` on. Throws Error if they reach past its end.
  [[nodiscard]] Buffer range(std::int64_t offset, std::int64_t bytes) const;

  [[nodiscard]] std::int64_t size() const { return size_; }
  [[nodiscard]] bool writable() const;

  /// Where the memory lies, to judge alignment and overlap. Touch it through a Claim.
  [[nodiscard]] std::uintptr_t address() const { return reinterpret_cast<std::uintptr_t>(data_); }

 private:
  friend class Claim;
  struct Storage;
  struct Life;

  Buffer(std::shared_ptr<Storage> storage, std::byte* data, std::int64_t size);

  std::shared_ptr<Storage> storage_;
  std::shared_ptr<Life> life_;
  std::byte* data_ = nullptr;
  std::int64_t size_ = 0;
};

/// The right to touch a buffer's memory, until the claim is destroyed. Any number of shared claims
/// may stand at once; an exclusive one stands alone. Thread-safe, and never waits.
class Claim {
 public:
  enum class Mode { shared, exclusive };

  /// Throws Refused: dead_buffer if the buffer was consumed, and held_exclusive if this claim and
  /// one that stands cannot stand together.
  explicit Claim(Buffer buffer, Mode mode = Mode::shared);
  Claim(Claim&& other) noexcept;
  Claim& operator=(Claim&&) = delete;
  ~Claim();

  [[nodiscard]] std::span<const std::byte> bytes() const;

  /// Throws Refused (read_only) unless the buffer is writable.
  [[nodiscard]] std::span<std::byte> writable_bytes() const;

  /// Ends an exclusive claim, and returns the only live handle on the memory. Every other handle
  /// is then dead, and refused with `reason`. Throws Error if the claim is not exclusive.
  [[nodiscard]] Buffer consume(std::string reason) &&;

 private:
  Buffer buffer_;
  Mode mode_;
  bool held_ = true;
};

}  // namespace nxa
