// Which arrays of a file label which others, by the CF conventions.
#pragma once

#include <array>
#include <functional>
#include <optional>
#include <set>
#include <string>

#include "nxa/group.hpp"

namespace nxa {

/// The file's variable of this full name, if there is one. Throws Error if nxa cannot read it.
using FindVariable = std::function<std::optional<Variable>(const std::string& full_name)>;

/// Looks among the members of `group`, which must outlive it, and for other names asks `outside`,
/// if that is set.
[[nodiscard]] FindVariable members_or(const Group& group, FindVariable outside);

/// The attributes whose words are the names of other arrays.
inline constexpr std::array<std::string_view, 4> referring_attributes{"coordinates", "grid_mapping",
                                                                      "bounds", "climatology"};

/// Its words. In "crs: x y", a grid mapping's name ends in a colon.
[[nodiscard]] std::vector<std::string> words_of(const Attributes& attributes,
                                                std::string_view name);

/// The names that its attributes give for its bounds.
[[nodiscard]] std::vector<std::string> bounds_of(const Variable& coordinate);

[[nodiscard]] std::string without_colon(std::string word);

/// The full names that `name` may stand for in an attribute of the array `user`, the nearest first.
[[nodiscard]] std::vector<std::string> places_of(const std::string& name, std::string user);

/// How the attributes of the array `user` name the array of this full name.
[[nodiscard]] std::string reference_to(const std::string& name, const std::string& user);

/// `variable` with its coordinates: the arrays that are named like one of its axes, are their
/// scales, or are named by its attributes, and the bounds of those.
[[nodiscard]] Variable with_coordinates(const Variable& variable, const std::string& full_name,
                                        const FindVariable& find, std::uint64_t input);

/// The same for each of a group's variables.
void attach_coordinates(Group& group, const FindVariable& outside);

/// Whether it is named like its only axis.
[[nodiscard]] bool labels_own_axis(std::string_view name, const Expr& values);

/// The members that only tell where the values of others belong: a sparse matrix's indices and a
/// categorical's codes, as AnnData, 10x and MATLAB store them.
[[nodiscard]] std::set<std::string> index_names(const Group& group);

}  // namespace nxa
