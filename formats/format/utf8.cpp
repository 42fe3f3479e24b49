#include "formats/format/utf8.hpp"

#include "base/fail.hpp"
#include "base/text.hpp"

namespace nxa {
namespace {

std::string latin1_as_utf8(std::string_view text) {
  std::string recoded;
  while (!text.empty()) {
    const auto first = static_cast<unsigned char>(text[0]);
    const int bytes = character_bytes(text);
    if (first >= 0x80 && bytes == 1) {
      recoded += {char(0xc0 | first >> 6), char(0x80 | (first & 0x3f))};
    } else {
      recoded += text.substr(0, bytes);
    }
    text.remove_prefix(bytes);
  }
  return recoded;
}

}  // namespace

void check_text_name(std::string_view file, std::string_view name) {
  if (name.find('\0') == name.npos && latin1_as_utf8(name) == name) return;
  fail("{}: cannot write the name '{}', which is not UTF-8 text", file, printable(name));
}

void Recoder::recode(std::string& text, std::string_view label) {
  std::string recoded = latin1_as_utf8(text);
  if (recoded == text) return;
  text = std::move(recoded);
  if (const Warn warn = std::exchange(warn_, nullptr)) {
    warn(fmt::format("{}: it holds only UTF-8, so other text is taken for Latin-1, as in '{:.40}'",
                     label, text));
  }
}

void Recoder::recode(Attributes& attributes, std::string_view label) {
  for (Attribute& attribute : attributes) {
    const std::string name = latin1_as_utf8(attribute.name);
    if (name != attribute.name && find_attribute(attributes, name) != nullptr) {
      fail("{}: it holds only UTF-8, in which two attributes are named '{}'", label, name);
    }
    recode(attribute.name, label);
    if (auto* text = std::get_if<std::string>(&attribute.value)) recode(*text, label);
    if (auto* texts = std::get_if<std::vector<std::string>>(&attribute.value)) {
      for (std::string& text : *texts) recode(text, label);
    }
  }
}

}  // namespace nxa
