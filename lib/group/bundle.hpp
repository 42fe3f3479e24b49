// A group while operations change it.
#pragma once

#include <functional>
#include <memory>
#include <set>
#include <string>

#include "nxa/group.hpp"

namespace nxa {

/// Coordinates travel with the variables that they label, and are no members meanwhile.
class Bundle {
 public:
  /// Operations apply to the variables that `choice` takes. Throws Error as transformed() does.
  Bundle(Group group, const Choice& choice);

  /// They apply to all that is data.
  explicit Bundle(Group group);

  /// With the coordinates as members again, as its variables now have them.
  [[nodiscard]] Group settled() &&;

  [[nodiscard]] const Group& group() const { return group_; }

  /// Whether operations apply to this member.
  [[nodiscard]] bool is_chosen(const std::string& name) const;

  /// Whether it is text, which is not chosen but goes along with selections and joins.
  [[nodiscard]] bool follows(const std::string& name) const;

  /// Whether the member was of integers when it was read, beside chosen ones of floats.
  [[nodiscard]] bool was_integer_among_floats(const std::string& name) const;

  /// Errors name the variable. One under several names is changed once, if it `keeps_links`.
  void change_chosen(
      const std::function<Variable(const std::string& name, const Variable&)>& change,
      bool keeps_links = true);

  /// The same for the text that follows.
  void change_followers(
      const std::function<Variable(const std::string& name, const Variable&)>& change);

  /// A variable, a coordinate of one, or a subgroup. Throws Error for an object that cannot be
  /// read.
  [[nodiscard]] std::optional<std::variant<Expr, Bundle>> find(const std::string& name) const;

  /// What there is directly in it, for messages.
  [[nodiscard]] std::vector<std::string> member_names() const;

  /// Replaces or adds a member. With the name of a coordinate, or of their axis, it labels the
  /// variables instead.
  void set(const std::string& name, const Expr& values);
  void set(const std::string& name, const Bundle& subgroup);

  /// These two throw Error if a new name is taken.
  void add(const std::string& name, const Expr& values);
  void rename_variables(const std::map<std::string, std::string>& names);

  /// Removes a member of any kind, but no coordinate. Returns whether there was one.
  bool erase_members(const std::string& name);

  /// The same, or else a coordinate.
  bool remove(const std::string& name);

  /// With the name, the attributes and the input, but no members.
  [[nodiscard]] Bundle emptied() const;

 private:
  /// What is known from when the group was taken in. Names are full ones.
  struct Origin {
    std::map<std::string, Variable> coordinates;  ///< The members that were.
    std::set<std::string> outsiders;              ///< Coordinates that were no members.
    std::set<std::string> integers_among_floats;
    std::set<std::string> spared_text;  ///< What a choice of names has left out.
  };

  void take_in(const std::set<std::string>& coordinates, const std::set<std::string>& chosen,
               const Selection& names = {});
  [[nodiscard]] std::optional<Bundle> subgroup(const std::string& name) const;
  bool relabel(const std::string& name, const std::optional<Expr>& values);
  void add_holders(const std::string& name);

  Group group_;
  std::set<std::string> passing_;  // The variables that are not chosen.
  std::shared_ptr<const Origin> origin_;
};

}  // namespace nxa
