#include "formats/format/losses.hpp"

#include <fmt/ranges.h>

#include "base/fail.hpp"
#include "base/names.hpp"

namespace nxa {

void Losses::lose(const Unsupported& object) {
  if (!terms_.top.empty() && object.name == terms_.top) {
    fail("{}: cannot read {}", label_of(terms_.input, object.name), object.reason);
  }
  lost_.push_back(compose("'{}' ({})", object.name, object.reason));
}

void Losses::lose(const std::string& what) { lost_.emplace_back(what); }

void Losses::leave_out(std::string_view what, const std::string& name) {
  left_out_.add(name.empty() ? std::string(what) : fmt::format("{} of '{}'", what, name));
}

void Losses::report(const Warn& warn) {
  std::vector<Message> items = std::exchange(lost_, {});
  const bool has_lost = !items.empty();
  if (!left_out_.empty()) items.emplace_back(std::exchange(left_out_, BriefList()).text());
  if (items.empty()) return;

  const Message list = compose("{}", fmt::join(items, ", "));
  if (terms_.allowed || (!has_lost && !terms_.replaces_input)) {
    return warn(compose("{}: the {} output leaves out {}", terms_.input, terms_.format, list));
  }
  const Message way_out = has_lost ? compose("leave that out with {}", Setting::exclude)
                                   : "write another file than the input";
  fail("{}: the {} output would lose {}; {}, or give {}", terms_.input, terms_.format, list,
       way_out, Setting::allow_loss);
}

}  // namespace nxa
