// One array of many inputs, end to end.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "base/file.hpp"
#include "formats/files/input.hpp"
#include "formats/files/joined_meaning.hpp"
#include "formats/format/parts.hpp"

namespace nxa {

/// An input as it was when it was first opened. Safe from many threads.
using Reopen = std::function<std::shared_ptr<const OpenInput>(std::size_t number)>;

/// Keeps what cannot stay in its input, for all arrays of a join.
class Spool {
 public:
  explicit Spool(const Options& options)
      : options_{.threads = options.threads, .memory = options.memory} {}

  [[nodiscard]] std::shared_ptr<Source> copy(const NodePtr& elements, const std::string& name);

  /// In memory, if they are few.
  [[nodiscard]] Expr keep(const Expr& values);

  [[nodiscard]] std::int64_t memory() const { return options_.memory; }

 private:
  Options options_;
  std::shared_ptr<File> file_;
};

/// Looks at each input once.
class JoinedArray {
 public:
  /// `spool` must outlive it.
  JoinedArray(std::size_t count, Joining joining, Spool& spool);

  /// `variable` is the array, decoded and labelled. Throws Error, which names it, if it does not
  /// fit.
  void add(const OpenInput& input, const OpenArray& array, const Variable& variable);

  [[nodiscard]] Variable finish(const Reopen& open) &&;

 private:
  struct Piece {
    std::string name;
    Dtype stored{};
    Dtype decoded{};
    Dims shape;
    JoinedMeaning::Decode decode;
    Dims chunks;                      ///< With the result's axes; empty unless it is read in them.
    std::shared_ptr<Source> spooled;  ///< Else it is opened again.

    [[nodiscard]] std::shared_ptr<Source> numbers(std::size_t number, const Reopen& open) const;
    [[nodiscard]] std::shared_ptr<Source> values(std::size_t number, const Reopen& open) const;
  };

  [[nodiscard]] Setting flag() const { return joining_.stack ? Setting::stack : Setting::cat; }
  [[nodiscard]] Dims with_axis(Dims extents) const;
  void start(const SourceTraits& first, const Variable& variable);
  void check_fit(const SourceTraits& traits) const;
  void check_header(const std::string& input, const std::vector<std::string>& header);
  [[nodiscard]] bool needs_spool(const OpenInput& input, const SourceTraits& traits,
                                 const Piece& piece) const;
  void add_grain(Piece& piece, const Source& source);
  [[nodiscard]] bool chunks_cross() const;
  void settle_crossing(const Reopen& open);
  [[nodiscard]] Dims chunks_to_read() const;
  [[nodiscard]] std::optional<Parts> parts(const Reopen& open) const;

  bool all_stay_open_;
  Joining joining_;
  Spool* spool_;
  int axis_ = 0;
  std::string first_name_;
  Layout layout_;  // The first input's, until the end.
  Dtype dtype_{};
  std::int64_t stored_bytes_ = 0;
  std::string chunk_coding_;                    // If all have the same.
  std::map<std::string, std::size_t> columns_;  // Of text tables, by their headers in lower case.
  std::optional<JoinedMeaning> meaning_;
  std::vector<Piece> pieces_;
  std::vector<std::int64_t> starts_ = {0};

  // Of the inputs that are not spooled.
  int unspooled_ = 0;
  Layout largest_;
  Dims chunks_;
  bool compressed_ = false;
};

/// The name of the first axis along which a file may grow; "" if it has none.
[[nodiscard]] std::string unlimited_axis(const Expr& values);

}  // namespace nxa
