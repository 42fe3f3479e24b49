#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "formats/format/utf8.hpp"
#include "formats/format/writer.hpp"
#include "formats/safetensors/header.hpp"

namespace nxa::safetensors {

/// Gathers what a header needs, which must be known before the first element is written.
class HeaderFirstWriter : public Writer {
 public:
  using Fill = std::function<void(Sink&)>;

  HeaderFirstWriter(const std::filesystem::path& path, const Warn& warn)
      : name_(path == "-" ? "standard output" : path.string()), recoder_(warn) {}

  void announce(std::span<const ArraySpec> arrays) final;
  bool add_group(const GroupInfo& group) final;
  void add_array(const ArraySpec& spec, const Fill& fill) final;
  void commit() final;

 protected:
  /// Null if the group has no file of its own.
  virtual Metadata* metadata_of(const std::string& group) {
    return group.empty() ? &metadata_ : nullptr;
  }

  virtual void start() {}
  virtual void add(const ArraySpec& spec, const Fill& fill) = 0;
  virtual void finish() = 0;

  std::string name_;
  std::vector<Tensor> tensors_;  ///< In the order in which they are added.
  Metadata metadata_;

 private:
  Recoder recoder_;
  std::size_t added_ = 0;
};

}  // namespace nxa::safetensors
