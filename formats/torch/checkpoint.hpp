// The two forms of file in which PyTorch keeps a pickle and its storages.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "formats/storage/input_file.hpp"
#include "formats/torch/pickle.hpp"

namespace nxa::torch {

/// Bytes from an offset on. They are not a stream, and many arrays may read them at once.
struct Region {
  std::shared_ptr<ByteSource> bytes;
  std::int64_t offset = 0;
};

class Storages {
 public:
  virtual ~Storages() = default;

  /// `key` is that of a storage that the pickle refers to, which the file is known to hold.
  [[nodiscard]] virtual Region open(const std::string& key) = 0;

  /// As Reader::verify_rest.
  virtual void verify() = 0;
};

struct Checkpoint {
  Pickle pickle;
  std::unique_ptr<Storages> storages;
  bool big_endian = false;

  /// Whether it is TorchScript, and has tensors that only its code refers to.
  bool has_constants = false;
};

// The first two consume nothing, but may spool a stream. The others take none.

[[nodiscard]] bool is_archive(InputFile& file);
[[nodiscard]] bool is_legacy(InputFile& file);

[[nodiscard]] Checkpoint read_archive(const std::shared_ptr<InputFile>& file);
[[nodiscard]] Checkpoint read_legacy(const std::shared_ptr<InputFile>& file);

}  // namespace nxa::torch
