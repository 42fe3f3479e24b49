#include "formats/format/writer.hpp"

#include <numeric>

namespace nxa {

Intake Writer::prepare(const Outline& outline, Losses& losses) {
  for (const Unsupported& object : outline.carried) losses.lose(object);
  for (const Unsupported& attribute : outline.unread_attributes) {
    losses.leave_out(fmt::format("the attribute {}", attribute.reason), attribute.name);
  }
  announce(outline.arrays);
  for (const GroupSpec& group : outline.groups) add_or_lose(group, losses);

  Intake intake{.computed = std::vector<std::size_t>(outline.arrays.size())};
  std::iota(intake.computed.begin(), intake.computed.end(), 0);
  return intake;
}

void Writer::add_or_lose(const GroupSpec& spec, Losses& losses) {
  if (add_group({spec.group.name, unshelved(spec.group.attributes)})) return;
  if (spec.is_empty) {
    losses.leave_out(fmt::format("'{}' (an empty group)", spec.input_name), "");
  } else if (!spec.group.attributes.empty()) {
    losses.leave_out(spec.input_name.empty() ? "the file's attributes" : "the attributes",
                     spec.input_name);
  }
}

}  // namespace nxa
