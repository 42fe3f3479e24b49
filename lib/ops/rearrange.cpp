// einops' rearrange: a reshape that splits, a permutation, and a reshape that merges.
#include <algorithm>
#include <cctype>
#include <set>
#include <utility>

#include "array/axes.hpp"
#include "base/text.hpp"
#include "nxa/ops.hpp"
#include "ops/arguments.hpp"

namespace nxa {
namespace {

using Extents = std::map<std::string, std::int64_t>;

constexpr std::string_view ellipsis = "...";

/// One axis of a side of the pattern, as the names that it is made of: none for `1`.
struct Group {
  std::vector<std::string> names;
  bool parenthesised = false;
};

using Side = std::vector<Group>;

template <class... Args>
[[noreturn]] void reject(fmt::format_string<Args...> message, Args&&... args) {
  ops::fail_in("pattern", "rearrange: {}", fmt::format(message, std::forward<Args>(args)...));
}

bool is_name_byte(char c) {
  const auto byte = static_cast<unsigned char>(c);
  return std::isalnum(byte) != 0 || c == '_' || byte >= 0x80;
}

/// The name, `1` or `...` that `text` starts with.
std::string_view first_word(std::string_view text) {
  if (text.starts_with(ellipsis)) return ellipsis;
  const std::string_view word(text.begin(), std::ranges::find_if_not(text, is_name_byte));
  if (word.empty()) reject("unexpected '{}' in the pattern", text.front());
  if (word != "1" && std::isdigit(static_cast<unsigned char>(word.front())) != 0) {
    reject("'{}' is not a name; the only number that a pattern takes is 1", word);
  }
  return word;
}

Side parse_side(std::string_view text) {
  Side side;
  bool inside = false;
  while (!text.empty()) {
    std::size_t length = 1;
    if (text.front() == '(' || text.front() == ')') {
      if (inside == (text.front() == '(')) reject("parentheses must pair up, and do not nest");
      inside = !inside;
      if (inside) side.push_back({.parenthesised = true});
    } else if (std::isspace(static_cast<unsigned char>(text.front())) == 0) {
      const std::string_view word = first_word(text);
      if (!inside) side.emplace_back();
      if (word != "1") side.back().names.emplace_back(word);
      length = word.size();
    }
    text.remove_prefix(length);
  }
  if (inside) reject("a '(' in the pattern is not closed");
  return side;
}

std::set<std::string> names_of(const Side& side) {
  std::set<std::string> names;
  for (const Group& group : side) {
    for (const std::string& name : group.names) {
      if (!names.insert(name).second) reject("'{}' stands twice on one side", name);
    }
  }
  return names;
}

void check_names(const Side& left, const Side& right, const Extents& extents) {
  const std::set<std::string> before = names_of(left);
  const std::set<std::string> after = names_of(right);
  const std::vector<std::string_view> known(before.begin(), before.end());
  for (const std::string& name : after) {
    if (!before.contains(name)) reject("'{}' stands only on the right of '->'", name);
  }
  for (const std::string& name : before) {
    if (!after.contains(name)) reject("'{}' stands only on the left of '->'", name);
  }
  for (const auto& [name, extent] : extents) {
    if (!before.contains(name) || name == ellipsis) {
      fail("rearrange: the pattern has no axis '{}'{}", name, suggestion(name, known));
    }
    if (extent < 0) fail("rearrange: {}={} is a negative extent", name, extent);
  }
}

/// How many axes of `shape` the `...` on the left stands for.
int axes_in_ellipsis(const Side& left, const Dims& shape) {
  const auto group = std::ranges::find_if(left, [](const Group& candidate) {
    return std::ranges::find(candidate.names, ellipsis) != candidate.names.end();
  });
  const bool is_open = group != left.end();
  if (is_open && group->parenthesised) reject("'...' cannot be in parentheses on the left");
  const std::int64_t named = std::ssize(left) - (is_open ? 1 : 0);
  if (is_open ? named > shape.size() : named != shape.size()) {
    reject("the pattern has {} axes on the left, but shape {} has {}", named, shape, shape.size());
  }
  return static_cast<int>(shape.size() - named);
}

/// `side` with a name for each of the `count` axes of its `...`.
Side spelled_out(const Side& side, int count) {
  Side result;
  for (const Group& group : side) {
    if (group.parenthesised || group.names.empty()) result.emplace_back();
    const auto add = [&](std::string name) {
      if (!group.parenthesised) result.emplace_back();
      result.back().names.push_back(std::move(name));
    };
    for (const std::string& name : group.names) {
      if (name != ellipsis) add(name);
      for (int k = 0; name == ellipsis && k < count; ++k) add(fmt::format("...{}", k));
    }
  }
  return result;
}

/// Completes `extents` with the names that split `axis` of `shape`.
void infer_extents(const Group& group, const Dims& shape, int axis, Extents& extents) {
  Dims given;
  const std::string* open = nullptr;
  for (const std::string& name : group.names) {
    if (extents.contains(name)) {
      given.push_back(extents[name]);
    } else if (open != nullptr) {
      reject("the extents of '{0}' and '{1}' are both unknown; give one, as in {1}=2", *open, name);
    } else {
      open = &name;
    }
  }
  check_shape(given);
  const std::int64_t known = product(given);
  const std::int64_t extent = shape[axis];
  if (open == nullptr ? known != extent : known == 0 || extent % known != 0) {
    fail("rearrange: axis {} of shape {} has extent {}, but the pattern needs {}{}", axis, shape,
         extent, open == nullptr ? "" : "a multiple of ", known);
  }
  if (open != nullptr) extents[*open] = extent / known;
}

}  // namespace

Expr rearrange(const Expr& a, std::string_view pattern, const Extents& extents) {
  const std::size_t arrow = pattern.find("->");
  if (arrow == std::string_view::npos) reject("the pattern needs a '->', as in \"h w -> w h\"");
  Side left = parse_side(pattern.substr(0, arrow));
  Side right = parse_side(pattern.substr(arrow + 2));
  check_names(left, right, extents);
  const int unnamed = axes_in_ellipsis(left, a.shape());
  left = spelled_out(left, unnamed);
  right = spelled_out(right, unnamed);

  Extents known = extents;
  std::map<std::string, int> axis_of;
  Dims split;
  for (int axis = 0; axis < a.rank(); ++axis) {
    infer_extents(left[axis], a.shape(), axis, known);
    for (const std::string& name : left[axis].names) {
      axis_of[name] = split.size();
      split.push_back(known[name]);
    }
  }
  const Expr parts = reshape(a, split);

  Dims order;
  Dims merged;
  for (const Group& group : right) {
    merged.push_back(1);
    for (const std::string& name : group.names) {
      order.push_back(axis_of[name]);
      merged.back() *= known[name];
    }
  }
  return reshape(permute(parts, order), merged);
}

}  // namespace nxa
