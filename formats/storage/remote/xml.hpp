#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace nxa::remote {

/// The texts of elements by their paths below the root, such as "Contents/Key".
using XmlTexts = std::map<std::string, std::vector<std::string>>;

/// Through Expat, which is loaded on first use. Throws Error, starting with `name`, unless it is a
/// whole document whose root is `root`.
[[nodiscard]] XmlTexts parse_xml(std::string_view name, std::string_view text,
                                 std::string_view root);

}  // namespace nxa::remote
