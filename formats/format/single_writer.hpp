#pragma once

#include <functional>
#include <utility>

#include "base/fail.hpp"
#include "formats/format/format.hpp"
#include "formats/storage/output_file.hpp"

namespace nxa {

/// The Writer of a format whose file is one array, without a name.
class SingleWriter final : public Writer {
 public:
  using Fill = std::function<void(Sink&)>;
  using Write =
      std::function<void(const OutputFile& output, const ArraySpec& spec, const Fill& fill)>;

  SingleWriter(const std::filesystem::path& path, const WriteOptions& options, WriteStyle style,
               Write write)
      : output_(path, options, style), write_(std::move(write)) {}

  void add_array(const ArraySpec& spec, const Fill& fill) override {
    if (std::exchange(has_array_, true)) {
      fail("{}: its format holds only one array", output_.file().name());
    }
    write_(output_, spec, fill);
  }

  void commit() override { output_.commit(); }

 private:
  OutputFile output_;
  Write write_;
  bool has_array_ = false;
};

}  // namespace nxa
