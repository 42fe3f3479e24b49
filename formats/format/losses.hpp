#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/brief_list.hpp"
#include "base/message.hpp"
#include "formats/format/contents.hpp"

namespace nxa {

/// Gathers what an output cannot hold. Names are the input's.
class Losses {
 public:
  struct Terms {
    std::string input;  ///< Names the file that they come from.
    std::string top;    ///< What was asked for in it.
    std::string_view format;
    bool allowed = false;         ///< Whether the caller accepts any loss.
    bool replaces_input = false;  ///< Whether no other copy will be left.
  };

  explicit Losses(Terms terms) : terms_(std::move(terms)) {}

  /// An array of any type. Throws Error if it is the very object that was asked for.
  void lose(const Unsupported& object);

  /// Anything else that is as grave, such as "the OME metadata of 'image', which would be false".
  void lose(const std::string& what);

  /// What only describes the object `name`, such as "the attributes".
  void leave_out(std::string_view what, const std::string& name);

  /// Of all that is new since the last call. Unless losses are allowed, throws Error if anything is
  /// lost, or is left out of an output that replaces its input. Else warns, in one line.
  void report(const Warn& warn);

 private:
  Terms terms_;
  std::vector<Message> lost_;
  BriefList left_out_;
};

}  // namespace nxa
