// What flows through a pipeline, and what the language does with the members of a group.
#pragma once

#include <memory>
#include <variant>

#include "group/bundle.hpp"
#include "pipeline/program.hpp"

namespace nxa::pipeline {

/// An array or a group. Cheap to copy.
class Flow {
 public:
  Flow(Expr array) : value_(std::move(array)) {}
  Flow(Bundle group) : value_(std::make_shared<const Bundle>(std::move(group))) {}

  /// Operations apply to all the data of a group.
  [[nodiscard]] static Flow of(Value value, const Choice& choice = {});

  /// Null for an array.
  [[nodiscard]] const Bundle* group() const;

  /// It must be one.
  [[nodiscard]] const Expr& array() const { return std::get<Expr>(value_); }

  /// A group gets its coordinates back.
  [[nodiscard]] Value settled() const;

 private:
  std::variant<Expr, std::shared_ptr<const Bundle>> value_;
};

/// Each of these throws Error, which shows what there is, for a member that is not there.
[[nodiscard]] Flow member_of(const Flow& whole, const Path& path);
[[nodiscard]] Flow with_member(const Flow& whole, const Path& path, const Flow& value);
[[nodiscard]] Flow without_member(const Flow& whole, const Path& path);

/// A group of these, with the attributes of `like` if that is a group.
[[nodiscard]] Flow gathered(const std::vector<std::pair<std::string, Flow>>& members,
                            const Flow* like);

/// Throws Error unless each of the groups has the arrays that are chosen in any.
void require_common_names(std::span<const Bundle* const> groups);

}  // namespace nxa::pipeline
