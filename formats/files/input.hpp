// From what users type, PATH or PATH:NAME, to an open file and an array.
#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "formats/format/format.hpp"
#include "formats/storage/input_versions.hpp"
#include "nxa/io.hpp"

namespace nxa {

class OpenInput final : public Input {
 public:
  /// The format is the options' if they have one; else it comes from the content, else from the
  /// suffix. A raw suffix is believed if there is a dtype.
  OpenInput(std::string_view text, LoadOptions how, const Options& options, bool joins = false);

  [[nodiscard]] const std::string& path() const override { return path_; }
  [[nodiscard]] std::string_view format() const override { return format_->name; }
  [[nodiscard]] std::string label(std::string_view name = "") const override;
  void finish() const override;

  /// The name that was asked for, without a leading '/'; "" for all of the file.
  [[nodiscard]] const std::string& top() const { return top_; }
  [[nodiscard]] const LoadOptions& how() const { return how_; }
  [[nodiscard]] Reader& reader() const { return *reader_; }
  [[nodiscard]] const std::shared_ptr<InputVersions>& versions() const { return versions_; }

  /// Whether it can be opened only once.
  [[nodiscard]] bool is_stream() const { return is_stream_; }

  /// All that top() names. A name that is not there is an error.
  [[nodiscard]] Contents list() const;

  /// The same, by Reader::walk().
  [[nodiscard]] Contents walk(const Reader::Visit& visit) const;

  /// As Reader::open(), and safe from many threads. Each evaluation of the source ends by checking
  /// that its files have not changed.
  [[nodiscard]] std::optional<OpenArray> find(const std::string& name) const;

  /// `array`, unless the options name another dtype for it.
  [[nodiscard]] OpenArray checked(OpenArray array) const;

  /// For a job that needs one array, where there are none or several.
  [[noreturn]] void fail_to_choose(const Contents& contents) const;

 private:
  [[nodiscard]] Contents require_found(Contents contents) const;

  std::string path_;
  std::string top_;
  LoadOptions how_;
  const Format* format_ = nullptr;
  bool is_stream_ = false;
  std::shared_ptr<InputVersions> versions_;
  std::unique_ptr<Reader> reader_;
  mutable std::mutex opening_;
};

}  // namespace nxa
