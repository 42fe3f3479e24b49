#pragma once

#include <string>
#include <string_view>
#include <utility>

#include "base/brief_list.hpp"
#include "base/message.hpp"
#include "formats/format/contents.hpp"

namespace nxa {

/// Gathers what an output cannot hold. Names are the input's.
class Losses {
 public:
  /// `input` names the file that they come from, and `top` what was asked for in it.
  Losses(std::string input, std::string top, std::string_view format)
      : input_(std::move(input)), top_(std::move(top)), format_(format) {}

  /// Throws Error for numbers, and for the very object that was asked for.
  void leave_out(const Unsupported& object);

  /// `what` is a part of the object `name`: "the attributes".
  void leave_out(std::string_view what, const std::string& name);

  /// Warns, in one line, of all that is new since the last report.
  void report(const Warn& warn);

 private:
  std::string input_;
  std::string top_;
  std::string_view format_;
  BriefList left_out_;
};

}  // namespace nxa
