#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "nxa/device.hpp"

namespace nxa {

/// A handle on shared memory on one device. Copies and ranges of a buffer keep its memory alive,
/// and share its claims.
class Buffer {
 public:
  /// No bytes.
  Buffer();

  /// Fresh, zeroed, writable memory, aligned for every dtype. Throws Error if there is too little.
  [[nodiscard]] static Buffer allocate(std::int64_t bytes);
  [[nodiscard]] static Buffer allocate(std::int64_t bytes, Device device);

  /// The caller's memory, which must outlive every handle. Const memory is read-only.
  [[nodiscard]] static Buffer wrap(std::span<std::byte> memory);
  [[nodiscard]] static Buffer wrap(std::span<const std::byte> memory);

  /// A file's bytes, read-only. The file must not shrink while a handle lives.
  /// Throws Error if it cannot be mapped.
  [[nodiscard]] static Buffer map_file(const std::string& path);

  /// `bytes` of this memory from `offset` on. Throws Error if they reach past its end.
  [[nodiscard]] Buffer range(std::int64_t offset, std::int64_t bytes) const;

  [[nodiscard]] std::int64_t size() const { return size_; }
  [[nodiscard]] bool writable() const;
  [[nodiscard]] Device device() const { return device_; }

  /// Whether the host can touch the memory: it is the host's own, or borrowed from the host.
  [[nodiscard]] bool addressable() const;

  /// Where the memory lies, to judge alignment; touch it through a Claim. Unless the buffer is
  /// addressable, this counts from the start of its allocation.
  [[nodiscard]] std::uintptr_t address() const;

  /// Private to the library.
  struct Storage;

 private:
  friend class Claim;
  struct Life;

  Buffer(std::shared_ptr<Storage> storage, Device device);

  std::shared_ptr<Storage> storage_;
  std::shared_ptr<Life> life_;
  std::int64_t offset_ = 0;
  std::int64_t size_ = 0;
  Device device_;
};

/// The right to touch a buffer's memory, until the claim is destroyed. Any number of shared claims
/// may stand at once; an exclusive one stands alone. Thread-safe. Taking a claim waits for the
/// work that devices are still doing on the memory, but never for another claim.
class Claim {
 public:
  enum class Mode { shared, exclusive };

  /// Throws Refused: dead_buffer if the buffer was consumed, and held_exclusive if this claim and
  /// one that stands cannot stand together. Throws Error if a device's work on it failed.
  explicit Claim(Buffer buffer, Mode mode = Mode::shared);
  Claim(Claim&& other) noexcept;
  Claim& operator=(Claim&&) = delete;
  ~Claim();

  /// Throws Refused (off_host) unless the buffer is addressable.
  [[nodiscard]] std::span<const std::byte> bytes() const;

  /// Also throws Refused (read_only) unless the buffer is writable.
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
