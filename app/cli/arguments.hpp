// What the user typed after a command's name.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "app/cli/flags.hpp"
#include "nxa/dims.hpp"
#include "nxa/options.hpp"

namespace nxa::app {

/// The accessors give nothing for an absent flag, and throw Error, naming the flag and what would
/// work, for a value of the wrong form.
struct Arguments {
  std::vector<std::string> operands;
  std::map<const Flag*, std::vector<std::string>> given;

  [[nodiscard]] bool has(const Flag& flag) const { return given.contains(&flag); }
  [[nodiscard]] std::optional<std::string> operand(std::size_t number) const;

  [[nodiscard]] std::optional<std::string> text(const Flag& flag) const;
  [[nodiscard]] std::vector<std::string> texts(const Flag& flag) const;
  [[nodiscard]] std::optional<std::int64_t> integer(const Flag& flag) const;

  /// A finite one.
  [[nodiscard]] std::vector<std::int64_t> integers(const Flag& flag) const;
  [[nodiscard]] std::optional<double> number(const Flag& flag) const;

  /// "2,3,-1"
  [[nodiscard]] std::optional<Dims> dims(const Flag& flag) const;

  /// "time=-1,lat=10". No name is empty or comes twice.
  [[nodiscard]] std::map<std::string, std::int64_t> named_integers(const Flag& flag) const;

  /// "64M", in powers of 1024.
  [[nodiscard]] std::optional<std::int64_t> bytes(const Flag& flag) const;

  /// Each "NAME=VALUE" of a flag that repeats. No name is empty or comes twice.
  [[nodiscard]] std::vector<std::pair<std::string, std::string>> pairs(const Flag& flag) const;

  /// Throws Error if one of `flags` was given: "--full does not apply WHEN".
  void refuse(std::initializer_list<const Flag*> flags, std::string_view when) const;
};

/// The options that the common flags ask for. Their on_warning prints, keeps quiet or throws.
[[nodiscard]] Options options_of(const Arguments& arguments);

}  // namespace nxa::app
