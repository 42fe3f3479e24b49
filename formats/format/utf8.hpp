// JSON and zip hold only UTF-8, whereas the text of HDF5 and nxa files may be any bytes.
// base/text.hpp has the policy.
#pragma once

#include <string>
#include <string_view>
#include <utility>

#include "attributes/attributes.hpp"
#include "base/message.hpp"

namespace nxa {

/// Throws Error unless `name` is UTF-8 without a NUL. `file` is for messages.
void check_text_name(std::string_view file, std::string_view name);

/// Makes an output's text UTF-8, by taking other bytes for Latin-1. Warns the first time.
class Recoder {
 public:
  explicit Recoder(Warn warn) : warn_(std::move(warn)) {}

  /// `label` names the owner of the text in the warning.
  void recode(std::string& text, std::string_view label);
  void recode(Attributes& attributes, std::string_view label);

 private:
  Warn warn_;  // Empty once it has warned.
};

}  // namespace nxa
