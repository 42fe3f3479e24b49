#pragma once

#include <optional>
#include <span>
#include <string>

#include "app/cli/arguments.hpp"
#include "app/cli/job.hpp"
#include "engine/graph.hpp"
#include "formats/files/output.hpp"

namespace nxa::app {

/// Where and how the flags for outputs ask for a result to be written.
struct Destination {
  Output output;
  std::optional<Dims> chunks;
  std::optional<Compression> compression;
  Attributes attributes;
  bool keeps_layout = false;

  /// The job's result, with the name, attributes and compression that it inherits from its input.
  [[nodiscard]] ArraySpec spec_for(const Job& job) const;

  /// What fills that array.
  [[nodiscard]] NodePtr elements_for(const Job& job) const;

  /// Locks the output if it is among `inputs` or those of --with, none of which may be open yet.
  void lock_if_read(std::span<const std::string> inputs, const Arguments& arguments);
};

/// For the output that users call `text`. Touches no file.
[[nodiscard]] Destination destination_of(std::string_view text, const Arguments& arguments);

/// Nothing without -o or --to, when the other flags for outputs are an error. Touches no file.
[[nodiscard]] std::optional<Destination> destination_of(const Arguments& arguments);

}  // namespace nxa::app
