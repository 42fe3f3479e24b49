// The arrays of a whole file, by name.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "nxa/message.hpp"
#include "nxa/variable.hpp"

namespace nxa {

/// The open file that a group was read from.
class Input {
 public:
  virtual ~Input() = default;

  /// As it was given; "-" is standard input.
  [[nodiscard]] virtual const std::string& path() const = 0;
  [[nodiscard]] virtual std::string_view format() const = 0;

  /// For messages: the file, or the object of this full name in it.
  [[nodiscard]] virtual std::string label(std::string_view name = "") const = 0;

  /// Reads a pipe to its end, and throws Error if the file has changed since it was opened. save()
  /// does this by itself.
  virtual void finish() const = 0;
};

/// An object that nxa does not read, and can only carry into a file of the same format.
struct Carried {
  Message reason;        ///< Names the type or the filter: "references", "the unknown filter 307".
  bool numeric = false;  ///< Whether it holds numbers, which no job may pass over.
  std::vector<std::string> axis_names = {};
};

/// All that lies in and below one group of a file. Lazy, like its variables.
///
/// Members go by their paths from here: "t2m", "grid/temp". Where a file or a name stands for an
/// array, as an npy file does, that is the variable "".
struct Group {
  std::string name = {};  ///< Its own path in its file; "" for the root.
  Attributes attributes = {};
  std::map<std::string, Variable> variables = {};
  std::map<std::string, Attributes> subgroups = {};
  std::map<std::string, Carried> carried = {};
  std::shared_ptr<const Input> input = {};  ///< Null if it is from no file.

  /// Whether it is the variable "" and nothing else.
  [[nodiscard]] bool is_array() const;

  /// The variables that label others: one that is named like its only axis, or by a `coordinates`
  /// or `grid_mapping` attribute, and the `bounds` of those. All others are data.
  [[nodiscard]] std::set<std::string> coordinate_names() const;

  /// A member's path from the file's root.
  [[nodiscard]] std::string full_name(std::string_view member) const;

  /// For messages: "run.h5:grid/temp".
  [[nodiscard]] std::string label(std::string_view member = "") const;
};

/// What a pipeline takes and gives.
using Value = std::variant<Variable, Group>;

/// With the values that the stored ones mean, as open() gives them unless it is told otherwise. The
/// scales of narrow weights are then part of those. What cannot be decoded becomes Carried.
[[nodiscard]] Group decoded(Group stored);

/// The members that fit one of `include`, or any if there is none, and none of `exclude`.
///
/// These are shell patterns, whose `*` crosses '/'. One fits a member's own or full name; with a
/// leading '/', only its full name.
struct Selection {
  std::vector<std::string> include = {};
  std::vector<std::string> exclude = {};

  [[nodiscard]] bool takes_all() const { return include.empty() && exclude.empty(); }
  [[nodiscard]] bool takes(const Group& group, std::string_view member) const;
};

/// What `selection` takes, with the subgroups that hold that and the empty ones that it takes.
/// Variables keep their coordinates, unless `exclude` fits those. Throws Error if one of `include`
/// fits nothing.
[[nodiscard]] Group subset(Group group, const Selection& selection);

/// The variables that a change is for: those that `names` takes and, unless there are no `kinds`,
/// whose dtype is of one of those. A coordinate, a sparse matrix's indices and a categorical's
/// codes are chosen only by their very name, and so is text.
struct Choice {
  Selection names = {};
  std::vector<Kind> kinds = {};

  [[nodiscard]] bool takes_all() const { return names.takes_all() && kinds.empty(); }
};

/// With `change` of each chosen variable in its place, and coordinates that have followed. Where
/// changed and unchanged variables disagree about an axis, the changed ones get a new one, such as
/// "time_2". The members of a group that `change` gives go beside where the variable was, and a `*`
/// in their names is its name. Reads only coordinates. Errors name the variable. Throws Error if a
/// pattern to include or the kinds fit nothing, or a chosen array cannot be read.
[[nodiscard]] Group transformed(Group group, const Choice& choice,
                                const std::function<Value(const Variable&)>& change);

/// The members of both, with the attributes of `a`. Reads the arrays that both have, and throws
/// Error unless they are equal.
[[nodiscard]] Group merged(Group a, const Group& b);

/// Every match of `pattern`, an ECMAScript regular expression, gives way to `replacement`, in which
/// "$1" is its first group.
struct Renaming {
  std::string pattern;
  std::string replacement;
};

/// With the rules applied in turn to the name of each variable and coordinate. An axis follows the
/// coordinate that is named like it, attributes follow the arrays that they name, and scales their
/// weights. Throws Error if a rule matches nothing, or two arrays would have one name.
[[nodiscard]] Group renamed(Group group, const std::vector<Renaming>& rules);

}  // namespace nxa
