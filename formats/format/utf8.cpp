#include "formats/format/utf8.hpp"

#include "base/fail.hpp"
#include "base/text.hpp"

namespace nxa {

void check_text_name(std::string_view file, std::string_view name) {
  if (name.find('\0') == name.npos && is_utf8(name)) return;
  fail("{}: cannot write the name '{}', which is not UTF-8 text", file, printable(name));
}

void Recoder::recode(std::string& text, std::string_view label) {
  if (is_utf8(text)) return;
  text = strays_as_latin1(text);
  if (const Warn warn = std::exchange(warn_, nullptr)) {
    warn(fmt::format("{}: it holds only UTF-8, so other text is taken for Latin-1, as in '{:.40}'",
                     label, text));
  }
}

void Recoder::recode(Attributes& attributes, std::string_view label) {
  for (Attribute& attribute : attributes) {
    const std::string name = strays_as_latin1(attribute.name);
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
