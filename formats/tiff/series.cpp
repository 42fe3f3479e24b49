#include "formats/tiff/series.hpp"

#include <algorithm>
#include <map>
#include <unordered_set>

#include "array/axes.hpp"
#include "attributes/json_value.hpp"
#include "base/fail.hpp"
#include "base/text.hpp"
#include "formats/tiff/imagej.hpp"
#include "formats/tiff/ome.hpp"

namespace nxa::tiff {
namespace {

using PageList = std::span<const Page* const>;

/// Whether the rows of `count` pages follow those of the first, which has the only directory among
/// them. That is how ImageJ gets past 4 GiB.
bool holds_run(const Container& container, PageList pages, std::int64_t count) {
  const Page& page = *pages[0];
  if (page.plain_offset == 0) return false;
  const std::int64_t bytes = page.form->plain_bytes();
  const std::int64_t end = page.plain_offset + count * bytes;
  const auto is_in_the_way = [&](const Page* other) {
    return other->directory >= page.plain_offset && other->directory < end;
  };
  if (std::ranges::any_of(pages.first(std::min<std::size_t>(pages.size(), 2)), is_in_the_way)) {
    return false;
  }
  // A single page that was taken from a stack often keeps the stack's description.
  const std::int64_t size = container.file().size();
  if (size < end && size == page.plain_offset + bytes) return false;
  container.file().reach(end);
  return true;
}

// tifffile's own descriptions.

struct Shaped {
  Dims shape;
  std::string letters;
  bool is_run = false;
};

std::optional<Shaped> parse_shaped(const std::string& text) try {
  // Before 2015 it wrote "shape=(2, 3)".
  const bool is_old = text.starts_with("shape=");
  std::string list = is_old ? text.substr(7, text.size() - 8) : "";
  if (list.ends_with(',')) list.pop_back();
  const JsonValue json = parse_json(is_old ? fmt::format(R"({{"shape": [{}]}})", list) : text);
  const std::optional<JsonValue> letters = json.find("axes");
  const std::optional<JsonValue> truncated = json.find("truncated");
  Shaped shaped{json.at("shape").shape(), letters ? letters->text() : "",
                truncated && truncated->text() == "true"};
  check_shape(shaped.shape);
  return shaped;
} catch (const std::exception&) {
  return std::nullopt;
}

/// The series that starts with the first of the `rest` of the pages.
std::optional<Series> shaped_series(const Container& container, PageList rest, std::string text) {
  std::optional<Shaped> shaped = parse_shaped(text);
  const Form& form = *rest[0]->form;
  if (!shaped || (product(shaped->shape) == 0) != (form.size() == 0)) return std::nullopt;
  Series series{shaped->shape, shaped->letters, {rest[0]}, std::move(text)};
  const bool has_letters = std::ssize(series.letters) == series.shape.size();
  if (!has_letters) series.letters.assign(series.shape.size(), 'Q');
  if (form.size() == 0) return series;

  const std::optional<AxisPlaces> places = places_in(series.shape, form);
  if (!places) return std::nullopt;
  for (int axis = 0; axis < page_rank && !has_letters; ++axis) {
    if ((*places)[axis] >= 0) series.letters[(*places)[axis]] = page_letters[axis];
  }
  const std::int64_t count = product(series.shape) / form.size();
  if (count == 1) return series;
  if (shaped->is_run) {
    return holds_run(container, rest, count) ? std::optional(series) : std::nullopt;
  }
  if (count > std::ssize(rest) || !are_alike(rest.first(count))) return std::nullopt;
  series.pages.assign(rest.begin(), rest.begin() + count);
  return series;
}

std::vector<Series> all_shaped_series(Container& container, PageList rest) {
  std::vector<Series> all;
  while (!rest.empty()) {
    const std::vector<std::string> texts = descriptions_of(container, *rest[0]);
    const auto text = std::ranges::find_if(texts, is_shaped_description);
    if (text == texts.end()) return {};
    std::optional<Series> series = shaped_series(container, rest, *text);
    if (!series) return {};
    rest = rest.subspan(series->pages.size());
    all.push_back(*std::move(series));
  }
  return all;
}

// ImageJ's.

std::vector<Series> imagej_series(const Container& container, PageList pages,
                                  std::string_view text) {
  const Form& form = *pages[0]->form;
  const std::int64_t told = imagej_count(text, "images");
  std::map<char, std::int64_t> extents{{'c', imagej_count(text, "channels")},
                                       {'z', imagej_count(text, "slices")},
                                       {'t', imagej_count(text, "frames")}};
  // Some writers count a page's samples as channels.
  if (extents['c'] == form.shape[plane_axis] ||
      (extents['c'] == form.shape[sample_axis] && told == extents['z'] * extents['t'])) {
    extents['c'] = 1;
  }
  std::string order = lower_case(imagej_value(text, "order"));
  if (!std::ranges::is_permutation(order, std::string_view("czt"))) order = "czt";

  Series series{.pages = {pages.begin(), pages.end()}};
  for (const char letter : {order[2], order[1], order[0]}) {
    if (extents[letter] < 1) return {};
    series.add_axis(char(letter - 'a' + 'A'), extents[letter]);
  }
  if (series.shape.empty()) {
    const bool may_be_run = pages.size() == 1 && form.axes().size() == 2;
    series.add_axis('I', may_be_run ? std::max<std::int64_t>(told, 1) : std::ssize(pages));
  }
  double size = double(form.size());
  for (const std::int64_t extent : series.shape) size *= double(extent);
  if (size == 0 || size > double(max_elements)) return {};
  const std::int64_t count = product(series.shape);
  series.add_page_axes();
  if (form.shape[plane_axis] > 1 && extents['c'] == 1 && imagej_count(text, "channels") > 1) {
    series.letters[series.letters.find('S')] = 'C';
  }
  if (count == std::ssize(pages) && are_alike(pages)) return {series};
  if (count <= std::ssize(pages) || !holds_run(container, pages, count)) return {};
  series.pages.resize(1);
  return {series};
}

/// MetaMorph's STK files have one directory too.
std::vector<Series> metamorph_series(Container& container, PageList pages) {
  if (pages.size() > 1) return {};
  const Directory directory = container.directory(pages[0]->directory);
  const Field* planes = directory.find(Tag::metamorph_planes);
  if (planes == nullptr || planes->count == 1) return {};
  if (planes->count > container.file().size() / std::max<std::int64_t>(pages[0]->form->size(), 1) ||
      !holds_run(container, pages, planes->count)) {
    fail("{}: it is a MetaMorph stack that is compressed or cut off, which nxa does not read",
         container.file().name());
  }
  Series series{.pages = {pages[0]}};
  series.add_axis('I', planes->count);
  series.add_page_axes();
  return {series};
}

// Without a description.

std::vector<Series> stacked_by_form(PageList pages) {
  std::vector<Series> all;
  std::map<const Form*, std::size_t> numbers;
  for (const Page* page : pages) {
    const auto [number, is_new] = numbers.try_emplace(page->form, all.size());
    if (is_new) all.emplace_back();
    all[number->second].pages.push_back(page);
  }
  for (Series& series : all) {
    series.add_axis('I', std::ssize(series.pages));
    series.add_page_axes();
  }
  return all;
}

bool is_smaller_by(int factor, const Series& large, const Series& small) {
  if (large.letters != small.letters || large.form().dtype() != small.form().dtype()) return false;
  for (int axis = 0; axis < large.shape.size(); ++axis) {
    const int divisor = large.letters[axis] >= 'X' ? factor : 1;
    const std::int64_t extent = small.shape[axis];
    if (extent != large.shape[axis] / divisor && extent != ceil_div(large.shape[axis], divisor)) {
      return false;
    }
  }
  return large.shape != small.shape;
}

/// Those of a pyramid whose pages are not marked as reduced.
void mark_levels(std::vector<Series>& all) {
  constexpr std::size_t most_compared = 256;
  for (std::size_t top = 0; top < all.size() && all.size() <= most_compared; ++top) {
    for (int factor = 2; factor <= 4 && !all[top].is_extra; ++factor) {
      std::size_t last = top;
      for (std::size_t next = top + 1; next < all.size(); ++next) {
        if (all[next].is_extra || !is_smaller_by(factor, all[last], all[next])) continue;
        all[next].is_extra = true;
        last = next;
      }
      if (last != top) break;
    }
  }
}

std::vector<Series> described_series(Container& container, const Pages& pages, const Warn& warn) {
  std::vector<const Page*> chain = pages.chain();
  std::erase(chain, nullptr);
  if (chain.empty()) return {};
  const std::vector<std::string> texts = descriptions_of(container, *chain[0]);
  std::vector<Series> all;
  std::string_view misfit;
  if (std::ranges::any_of(texts, is_shaped_description)) {
    all = all_shaped_series(container, chain);
    misfit = "tifffile";
  }
  if (all.empty() && !texts.empty() && is_ome_description(texts[0])) {
    all = ome_series(texts[0], pages.chain(), container.file(), warn);
    misfit = "";  // It has told why.
  }
  if (const auto text = std::ranges::find_if(texts, is_imagej_description);
      all.empty() && text != texts.end()) {
    all = imagej_series(container, chain, *text);
    misfit = "ImageJ";
  }
  if (all.empty()) all = metamorph_series(container, chain);
  if (all.empty() && !misfit.empty() && warn) {
    warn(fmt::format("{}: its description by {} does not fit its pages, which are read without it",
                     container.file().name(), misfit));
  }
  return all;
}

}  // namespace

void Series::add_axis(char letter, std::int64_t extent) {
  if (extent == 1) return;
  shape.push_back(extent);
  letters += letter;
}

void Series::add_page_axes() {
  for (const PageAxis axis : form().axes()) {
    shape.push_back(form().shape[axis]);
    letters += page_letters[axis];
  }
}

std::optional<AxisPlaces> places_in(const Dims& shape, const Form& form) {
  AxisPlaces places{-1, -1, -1, -1, -1};
  const std::vector<PageAxis> axes = form.axes();
  int place = shape.size() - 1;
  for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) {
    const std::int64_t extent = form.shape[*axis];
    while (place >= 0 && shape[place] == 1 && extent != 1) --place;
    if (place >= 0 && shape[place] == extent) {
      places[*axis] = place--;
    } else if (extent != 1) {
      return std::nullopt;
    }
  }
  return places;
}

Dims placed(const PageExtents& extents, const AxisPlaces& places, int rank) {
  Dims dims = Dims::filled(rank, 1);
  for (int axis = 0; axis < page_rank; ++axis) {
    if (places[axis] >= 0) dims[places[axis]] = extents[axis];
  }
  return dims;
}

bool are_alike(std::span<const Page* const> pages) {
  return !pages.empty() && std::ranges::all_of(pages, [&](const Page* page) {
    return page != nullptr && page->form == pages[0]->form;
  });
}

std::vector<std::string> descriptions_of(Container& container, const Page& page) {
  std::vector<std::string> texts;
  for (const Field& field : container.directory(page.directory).fields) {
    if (field.tag == Tag::description && texts.size() < 2) texts.push_back(container.text(&field));
  }
  return texts;
}

bool is_shaped_description(std::string_view text) {
  return text.starts_with("shape=(") ||
         (text.starts_with('{') && text.find("\"shape\":") != text.npos &&
          text.find("\"mibi.") == text.npos);
}

std::vector<Series> find_series(Container& container, const Pages& pages, const Warn& warn) {
  std::vector<Series> all = described_series(container, pages, warn);
  if (all.empty()) {
    all = stacked_by_form(pages.full());
    mark_levels(all);
    return all;
  }
  std::unordered_set<const Page*> taken;
  for (const Series& series : all) taken.insert(series.pages.begin(), series.pages.end());
  const Series& first = all[0];
  const std::int64_t run_start = first.pages[0]->plain_offset;
  const std::int64_t run_bytes =
      first.pages.size() > 1 || run_start == 0
          ? 0
          : product(first.shape) / first.form().size() * first.form().plain_bytes();
  std::vector<const Page*> others = pages.full();
  std::erase_if(others, [&](const Page* page) {
    return taken.contains(page) ||
           (page->plain_offset >= run_start && page->plain_offset < run_start + run_bytes);
  });
  for (Series& series : stacked_by_form(others)) {
    series.is_extra = true;
    all.push_back(std::move(series));
  }
  return all;
}

}  // namespace nxa::tiff
