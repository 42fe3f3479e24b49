#include "base/names.hpp"

#include <algorithm>

namespace nxa {
namespace {

std::string joined(std::string_view first, std::string_view between, std::string_view second) {
  std::string text;
  text.reserve(first.size() + between.size() + second.size());
  text.append(first).append(between).append(second);
  return text;
}

}  // namespace

std::string clean_name(std::string_view name) {
  if (name.find('/') == name.npos) return std::string(name);
  std::string clean;
  for (const char c : name) {
    if (c != '/' || (!clean.empty() && clean.back() != '/')) clean += c;
  }
  if (clean.ends_with('/')) clean.pop_back();
  return clean;
}

std::string join_names(std::string_view group, std::string_view name) {
  return joined(group, group.empty() || name.empty() ? "" : "/", name);
}

std::string parent_name(std::string_view name) {
  const std::size_t slash = name.rfind('/');
  return std::string(name.substr(0, slash == name.npos ? 0 : slash));
}

bool is_within(std::string_view name, std::string_view group) {
  return group.empty() || name == group || (name.starts_with(group) && name[group.size()] == '/');
}

std::string label_of(std::string_view file, std::string_view name) {
  return joined(file, name.empty() ? "" : ":", name);
}

std::string last_part(std::string_view name) {
  return std::string(name.substr(name.rfind('/') + 1));
}

std::string name_below(std::string_view name, std::string_view group) {
  return std::string(group.empty() ? name : name.substr(std::min(group.size() + 1, name.size())));
}

}  // namespace nxa
