#include "formats/storage/remote/xml.hpp"

#include <expat.h>

#include <memory>

#include "base/fail.hpp"
#include "base/names.hpp"
#include "base/shared_library.hpp"

namespace nxa::remote {
namespace {

struct Expat {
  SharedLibrary library{"libexpat.so.1"};
  NXA_LOADED_FUNCTION(XML_ParserCreate, decltype(::XML_ParserCreate))
  NXA_LOADED_FUNCTION(XML_ParserFree, decltype(::XML_ParserFree))
  NXA_LOADED_FUNCTION(XML_SetUserData, decltype(::XML_SetUserData))
  NXA_LOADED_FUNCTION(XML_SetElementHandler, decltype(::XML_SetElementHandler))
  NXA_LOADED_FUNCTION(XML_SetCharacterDataHandler, decltype(::XML_SetCharacterDataHandler))
  NXA_LOADED_FUNCTION(XML_Parse, decltype(::XML_Parse))
};

const Expat& expat() try {
  static const Expat loaded;
  return loaded;
} catch (const Error& error) {
  fail("S3 needs Expat, from the package libexpat1: {}", error.message());
}

struct XmlWalk {
  static constexpr std::size_t deepest_kept = 3;

  std::vector<std::string> open;
  std::string text;
  std::string root;
  XmlTexts texts;

  static void enter(void* self, const char* name, const char** /*attributes*/) {
    auto& walk = *static_cast<XmlWalk*>(self);
    if (walk.open.empty()) walk.root = name;
    walk.open.emplace_back(name);
    walk.text.clear();
  }

  static void leave(void* self, const char* /*name*/) {
    auto& walk = *static_cast<XmlWalk*>(self);
    if (walk.open.size() <= deepest_kept) {
      std::string path;
      for (std::size_t k = 1; k < walk.open.size(); ++k) path = join_names(path, walk.open[k]);
      walk.texts[path].push_back(std::exchange(walk.text, ""));
    }
    walk.open.pop_back();
  }

  static void take(void* self, const char* text, int length) {
    static_cast<XmlWalk*>(self)->text.append(text, length);
  }
};

}  // namespace

XmlTexts parse_xml(std::string_view name, std::string_view text, std::string_view root) {
  const Expat& xml = expat();
  const std::shared_ptr<XML_ParserStruct> parser(xml.XML_ParserCreate(nullptr), xml.XML_ParserFree);
  if (!parser) throw std::bad_alloc();
  XmlWalk walk;
  xml.XML_SetUserData(parser.get(), &walk);
  xml.XML_SetElementHandler(parser.get(), XmlWalk::enter, XmlWalk::leave);
  xml.XML_SetCharacterDataHandler(parser.get(), XmlWalk::take);
  // A server that takes long sends blanks first.
  text.remove_prefix(std::min(text.find('<'), text.size()));
  if (xml.XML_Parse(parser.get(), text.data(), int(text.size()), 1) != XML_STATUS_OK ||
      walk.root != root) {
    fail("{}: the server's answer is not the {} that S3 gives", name, root);
  }
  return std::move(walk.texts);
}

}  // namespace nxa::remote
