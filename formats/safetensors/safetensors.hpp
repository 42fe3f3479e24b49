#pragma once

#include "formats/format/format.hpp"

namespace nxa {

/// One file of tensors, a checkpoint of several with an index, or a model's folder of those. The
/// metadata is the root group's attributes.
extern const Format safetensors_format;

namespace safetensors {

[[nodiscard]] std::unique_ptr<Reader> open_reader(const std::shared_ptr<InputFile>& file,
                                                  const ReadOptions& options);

/// Of the weights that one folder holds.
class WeightsReader : public Reader {
 public:
  [[nodiscard]] virtual InputCheckpoint checkpoint() = 0;
};

/// A single file, or an index. `name` is for messages.
[[nodiscard]] std::unique_ptr<WeightsReader> open_checkpoint(const std::shared_ptr<InputFile>& file,
                                                             std::string name,
                                                             const ReadOptions& options);

[[nodiscard]] std::unique_ptr<Writer> create_writer(const std::filesystem::path& path,
                                                    const WriteOptions& options);

[[nodiscard]] std::unique_ptr<Writer> create_model_writer(const std::filesystem::path& path,
                                                          const WriteOptions& options);

}  // namespace safetensors
}  // namespace nxa
