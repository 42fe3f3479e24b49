#include "formats/tiff/ome.hpp"

#include <expat.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <exception>
#include <map>
#include <set>

#include "array/axes.hpp"
#include "base/fail.hpp"
#include "base/text.hpp"

namespace nxa::tiff {
namespace {

/// The axes that count planes, in the order in which they are kept here.
constexpr std::string_view plane_letters = "ZCT";
using PerPlaneAxis = std::array<std::int64_t, 3>;

/// A TiffData element: pages that follow each other, and are planes that do.
struct PlaneRun {
  PerPlaneAxis first{};
  std::int64_t page = 0;
  std::int64_t count = 0;  ///< 0 for all pages.
  std::string uuid;
  std::string file_name;
};

/// A further axis that is folded into one of the three.
struct Modulo {
  char along = 0;
  char letter = 'Q';
  std::int64_t extent = 0;
};

struct OmePixels {
  std::string order;
  std::string type;
  PerPlaneAxis extents{};
  std::int64_t width = 0;
  std::int64_t height = 0;
  Length pixel_width;
  Length pixel_height;
  std::vector<PlaneRun> runs;
  std::vector<std::string> annotations;
};

struct OmeDocument {
  std::string uuid;
  std::vector<OmePixels> images;
  std::vector<std::pair<std::int64_t, std::int64_t>> run_places;  ///< Where each starts and ends.
  std::map<std::string, std::vector<Modulo>> modulos;             ///< By their annotation's ID.
};

class XmlAttributes {
 public:
  explicit XmlAttributes(const char** pairs) : pairs_(pairs) {}

  [[nodiscard]] std::string text(std::string_view name) const {
    for (const char** pair = pairs_; *pair != nullptr; pair += 2) {
      if (name == pair[0]) return pair[1];
    }
    return "";
  }

  [[nodiscard]] std::int64_t count(std::string_view name, int otherwise) const {
    const std::string digits = text(name);
    std::from_chars(digits.data(), digits.data() + digits.size(), otherwise);
    return otherwise;
  }

  [[nodiscard]] double number(std::string_view name, double otherwise) const {
    const std::string digits = text(name);
    std::from_chars(digits.data(), digits.data() + digits.size(), otherwise);
    return otherwise;
  }

  [[nodiscard]] Length length(const std::string& name) const {
    const std::string unit = text(name + "Unit");
    return {number(name, 0), unit.empty() ? "µm" : unit};
  }

  [[nodiscard]] PerPlaneAxis counts(std::string_view prefix, int otherwise) const {
    PerPlaneAxis all{};
    for (std::size_t axis = 0; axis < all.size(); ++axis) {
      all[axis] = count(std::string(prefix) + plane_letters[axis], otherwise);
    }
    return all;
  }

 private:
  const char** pairs_;
};

Modulo modulo_of(char along, const XmlAttributes& attributes) {
  const std::map<std::string_view, char> letters{
      {"angle", 'A'}, {"phase", 'P'}, {"tile", 'R'}, {"lifetime", 'H'}, {"lambda", 'E'}};
  const auto letter = letters.find(attributes.text("Type"));
  const double steps =
      (attributes.number("End", -1) - attributes.number("Start", 0)) / attributes.number("Step", 1);
  return {along, letter != letters.end() ? letter->second : 'Q',
          steps >= 0 && steps < 0x1p31 ? std::llround(steps) + 1 : 0};
}

class OmeParser {
 public:
  /// Nothing unless it is well-formed.
  std::optional<OmeDocument> parse(std::string_view xml) && {
    const std::unique_ptr<XML_ParserStruct, decltype(&XML_ParserFree)> parser(
        XML_ParserCreate("UTF-8"), XML_ParserFree);
    if (!parser) fail("out of memory");
    parser_ = parser.get();
    XML_SetUserData(parser_, this);
    XML_SetElementHandler(parser_, handler<&OmeParser::start>, handler<&OmeParser::end>);
    XML_SetCharacterDataHandler(parser_, handler<&OmeParser::characters>);
    XML_SetStartDoctypeDeclHandler(parser_, handler<&OmeParser::refuse_entities>);
    const XML_Status status = XML_Parse(parser_, xml.data(), int(xml.size()), XML_TRUE);
    if (failure_) std::rethrow_exception(failure_);
    return status == XML_STATUS_OK ? std::optional(std::move(document_)) : std::nullopt;
  }

 private:
  /// No exception may pass through expat.
  template <auto member, class... Args>
  static void handler(void* data, Args... args) {
    auto& self = *static_cast<OmeParser*>(data);
    try {
      (self.*member)(args...);
    } catch (...) {
      self.failure_ = std::current_exception();
      XML_StopParser(self.parser_, XML_FALSE);
    }
  }

  void start(const char* qualified, const char** pairs) {
    constexpr int most_depth = 256;
    if (++depth_ > most_depth) XML_StopParser(parser_, XML_FALSE);
    std::string_view name = qualified;
    name.remove_prefix(name.find(':') + 1);
    const XmlAttributes attributes(pairs);
    if (depth_ == 1) document_.uuid = attributes.text("UUID");
    if (depth_ == 2) is_in_image_ = name == "Image";
    if (depth_ == 2 && is_in_image_) document_.images.emplace_back();
    if (is_in_image_) return start_in_image(name, attributes, document_.images.back());
    if (depth_ == 3) annotation_ = attributes.text("ID");
    if (name.starts_with("ModuloAlong")) {
      document_.modulos[annotation_].push_back(modulo_of(name.back(), attributes));
    } else if (name == "Label" && document_.modulos.contains(annotation_)) {
      ++document_.modulos[annotation_].back().extent;
    }
  }

  void start_in_image(std::string_view name, const XmlAttributes& attributes, OmePixels& image) {
    if (name == "AnnotationRef" && depth_ == 3) {
      image.annotations.push_back(attributes.text("ID"));
    } else if (name == "Pixels") {
      image.order = attributes.text("DimensionOrder");
      image.type = attributes.text("Type");
      image.extents = attributes.counts("Size", 1);
      image.width = attributes.count("SizeX", 0);
      image.height = attributes.count("SizeY", 0);
      image.pixel_width = attributes.length("PhysicalSizeX");
      image.pixel_height = attributes.length("PhysicalSizeY");
    } else if (name == "TiffData") {
      const std::int64_t start = XML_GetCurrentByteIndex(parser_);
      document_.run_places.emplace_back(start, start + XML_GetCurrentByteCount(parser_));
      const int usual = attributes.text("IFD").empty() ? 0 : 1;
      image.runs.push_back(
          {attributes.counts("First", 0), attributes.count("IFD", 0),
           attributes.count("PlaneCount", int(attributes.count("NumPlanes", usual)))});
    } else if (name == "UUID" && !image.runs.empty()) {
      image.runs.back().file_name = attributes.text("FileName");
      is_in_uuid_ = true;
    }
  }

  void end(const char* name) {
    if (is_in_image_ && std::string_view(name).ends_with("TiffData") &&
        !document_.run_places.empty()) {
      std::int64_t& past = document_.run_places.back().second;
      past = std::max<std::int64_t>(
          past, XML_GetCurrentByteIndex(parser_) + XML_GetCurrentByteCount(parser_));
    }
    --depth_;
    is_in_uuid_ = false;
  }

  void characters(const char* text, int size) {
    if (!is_in_uuid_) return;
    for (const char c : std::string_view(text, size)) {
      if (c > ' ') document_.images.back().runs.back().uuid += c;
    }
  }

  void refuse_entities(const char* /*name*/, const char* /*system*/, const char* /*public_id*/,
                       int /*has_subset*/) {
    XML_StopParser(parser_, XML_FALSE);
  }

  XML_Parser parser_ = nullptr;
  std::exception_ptr failure_;
  OmeDocument document_;
  int depth_ = 0;
  bool is_in_image_ = false;
  bool is_in_uuid_ = false;
  std::string annotation_;
};

/// A file that does not tell its UUID is known by its name, or by being the only one.
std::string own_uuid(const OmeDocument& document, const InputFile& file) {
  if (!document.uuid.empty()) return document.uuid;
  const std::string name = lower_case(file.path().filename().native());
  std::set<std::string> all;
  for (const OmePixels& image : document.images) {
    for (const PlaneRun& run : image.runs) {
      if (!run.uuid.empty() && lower_case(run.file_name) == name) return run.uuid;
      all.insert(run.uuid);
    }
  }
  return all.size() == 1 ? *all.begin() : "";
}

void add_axis_with_modulo(Series& series, char letter, std::int64_t extent,
                          const std::vector<Modulo>& modulos) {
  const auto modulo = std::ranges::find(modulos, letter, &Modulo::along);
  const bool is_folded =
      modulo != modulos.end() && modulo->extent > 0 && extent % modulo->extent == 0;
  series.add_axis(letter, is_folded ? extent / modulo->extent : extent);
  if (is_folded) series.add_axis(modulo->letter, modulo->extent);
}

/// Nothing unless each plane has a page. The image has at least one run, and `budget` counts down
/// the planes that runs may still name.
std::optional<Series> series_of(OmePixels image, const OmeDocument& document,
                                const std::vector<const Page*>& chain, std::int64_t& budget) {
  const auto is_page = [&](std::int64_t page) { return page >= 0 && page < std::ssize(chain); };
  if (!is_page(image.runs[0].page) || chain[image.runs[0].page] == nullptr) return std::nullopt;
  const Form& form = *chain[image.runs[0].page]->form;
  std::int64_t& channels = image.extents[plane_letters.find('C')];
  if (channels % form.samples() == 0) channels /= form.samples();
  if (form.shape[row_axis] != image.height || form.shape[column_axis] != image.width ||
      !image.order.starts_with("XY") ||
      !std::ranges::is_permutation(image.order.substr(2), plane_letters)) {
    return std::nullopt;
  }
  Dims axes;  // Outermost first.
  std::int64_t planes = 1;
  for (int place = 4; place >= 2; --place) {
    axes.push_back(std::int64_t(plane_letters.find(image.order[place])));
    planes *= image.extents[axes.back()];
    if (planes < 1 || planes > std::ssize(chain)) return std::nullopt;
  }

  Series series{.pages = std::vector<const Page*>(planes),
                .is_ome = true,
                .pixel_width = image.pixel_width,
                .pixel_height = image.pixel_height};
  for (const PlaneRun& run : image.runs) {
    std::int64_t plane = 0;
    bool is_inside = true;
    for (const std::int64_t axis : axes) {
      is_inside = is_inside && run.first[axis] >= 0 && run.first[axis] < image.extents[axis];
      if (is_inside) plane = plane * image.extents[axis] + run.first[axis];
    }
    const std::int64_t count = std::min(run.count > 0 ? run.count : planes, planes - plane);
    for (std::int64_t i = 0; is_inside && i < count && is_page(run.page + i); ++i) {
      if (--budget < 0) return std::nullopt;
      series.pages[plane + i] = chain[run.page + i];
    }
  }
  if (!are_alike(series.pages) || &series.form() != &form) return std::nullopt;

  std::vector<Modulo> modulos;
  for (const std::string& annotation : image.annotations) {
    const auto found = document.modulos.find(annotation);
    if (found != document.modulos.end() && found->second.size() <= 3) modulos = found->second;
  }
  for (const std::int64_t axis : axes) {
    add_axis_with_modulo(series, plane_letters[axis], image.extents[axis], modulos);
  }
  series.add_page_axes();
  return series;
}

}  // namespace

bool is_ome_description(std::string_view text) {
  return text.substr(0, text.find_last_not_of(" \t\r\n") + 1).ends_with("OME>");
}

std::string ome_description_of(const Series& written, std::string_view xml) {
  const std::optional<OmeDocument> document = OmeParser().parse(xml);
  if (!document || document->images.size() != 1 || document->run_places.empty()) return "";
  OmePixels image = document->images[0];
  const Dtype dtype = written.form().dtype().value();
  const std::string_view type = dtype == Dtype::float32   ? "float"
                                : dtype == Dtype::float64 ? "double"
                                                          : nxa::name_of(dtype);
  image.runs = {PlaneRun()};
  std::int64_t budget = std::ssize(written.pages);
  const std::optional<Series> told = series_of(image, *document, written.pages, budget);
  if (!told || told->shape != written.shape || told->letters != written.letters ||
      image.type != type)
    return "";

  const std::int64_t start = document->run_places.front().first;
  std::string_view tag = xml.substr(start);
  tag = tag.substr(0, tag.find("TiffData"));  // With any prefix of its namespace.
  return fmt::format(R"({}{}TiffData IFD="0" PlaneCount="{}"/>{})", xml.substr(0, start), tag,
                     written.pages.size(), xml.substr(document->run_places.back().second));
}

std::vector<Series> ome_series(std::string_view xml, const std::vector<const Page*>& chain,
                               const InputFile& file, const Warn& warn) {
  const auto tell = [&](std::string_view what) {
    if (warn) warn(fmt::format("{}: its OME-XML {}", file.name(), what));
  };
  // Writers put a Latin-1 µ in what they call UTF-8.
  std::optional<OmeDocument> document = OmeParser().parse(strays_as_latin1(xml));
  if (!document) {
    tell("is not valid, so its pages are read without it");
    return {};
  }
  const std::string uuid = own_uuid(*document, file);
  const auto is_elsewhere = [&](const PlaneRun& run) {
    return !run.uuid.empty() && run.uuid != uuid;
  };
  std::vector<Series> all;
  bool has_other_files = false;
  bool fits = true;
  std::int64_t budget = 16 * std::ssize(chain);
  for (OmePixels& image : document->images) {
    has_other_files = std::erase_if(image.runs, is_elsewhere) > 0 || has_other_files;
    if (image.runs.empty() || !fits) continue;
    std::optional<Series> series = series_of(std::move(image), *document, chain, budget);
    fits = series.has_value();
    if (fits) all.push_back(*std::move(series));
  }
  if (has_other_files) {
    tell("describes other files too, and only this one's pages are read");
  } else if (!fits) {
    tell("does not fit its pages, which are read without it");
  }
  if (!fits) all.clear();
  return all;
}

}  // namespace nxa::tiff
