#include <algorithm>
#include <map>
#include <utility>

#include "base/fail.hpp"
#include "base/names.hpp"
#include "formats/format/name_list.hpp"
#include "formats/tiff/geo.hpp"
#include "formats/tiff/metadata_reading.hpp"
#include "formats/tiff/source.hpp"
#include "formats/tiff/tiff.hpp"
#include "formats/tiff/unread.hpp"

namespace nxa::tiff {
namespace {

std::int64_t stored_bytes_of(const Series& series) {
  const Page& first = *series.pages[0];
  if (series.pages.size() == 1 && first.plain_offset != 0) {
    return product(series.shape) / series.form().size() * first.stored_bytes;
  }
  std::int64_t bytes = 0;
  for (const Page* page : series.pages) bytes += page->stored_bytes;
  return bytes;
}

bool has_one_placement(const Series& series) {
  return std::ranges::all_of(series.pages, [&](const Page* page) {
    return page->placement == 0 || page->placement == series.pages[0]->placement;
  });
}

class TiffReader final : public Reader {
 public:
  TiffReader(const std::shared_ptr<InputFile>& file, const ReadOptions& options)
      : document_(std::make_shared<Document>(file)), file_name_(file->name()) {
    // Whoever joins the files of one acquisition need not hear of each.
    document_->series =
        find_series(document_->container, document_->pages, options.joins ? Warn() : options.warn);
    const std::vector<Series>& all = document_->series;
    const bool is_alone = std::ranges::count(all, false, &Series::is_extra) == 1;
    const bool has_map = std::ranges::any_of(
        all, [](const Series& series) { return series.pages[0]->placement != 0; });
    int mains = 0;
    int extras = 0;
    for (const Series& series : all) {
      const std::string name = series.is_extra ? fmt::format("extra{}", extras++)
                               : is_alone      ? ""
                                               : std::to_string(mains++);
      add(series, name, has_map && &series != all.data() ? "_" + name : "");
    }
  }

  Contents list(const std::string& name) override {
    Contents contents;
    const auto add_within = [&](const auto& members, auto add_one) {
      for (const auto& [member, each] : members) {
        if (name.empty() || member == name) add_one(each);
      }
    };
    add_within(images_, [&](const Image& image) { contents.arrays.push_back(image.info); });
    add_within(coordinates_, [&](const OpenArray& each) { contents.arrays.push_back(each.info); });
    add_within(unsupported_,
               [&](const Unsupported& each) { contents.unsupported.push_back(each); });
    sort_by_name(contents);
    if (name.empty() && !images_.contains("") && !unsupported_.contains("")) {
      contents.groups.emplace_back();
    }
    return contents;
  }

  std::optional<OpenArray> open(const std::string& name) override {
    if (const auto found = coordinates_.find(name); found != coordinates_.end()) {
      return found->second;
    }
    if (const auto found = unsupported_.find(name); found != unsupported_.end()) {
      fail("{}: cannot read {}", label_of(file_name_, name), found->second.reason);
    }
    const auto found = images_.find(name);
    if (found == images_.end()) return std::nullopt;
    const auto& [info, series] = found->second;
    return OpenArray{info,
                     source_of(document_, *series, info.fill_value, label_of(file_name_, name))};
  }

 private:
  struct Image {
    ArrayInfo info;
    const Series* series;
  };

  /// The `suffix` sets its rows and columns apart from those of another map.
  void add(const Series& series, const std::string& name, const std::string& suffix) {
    const Form& form = series.form();
    if (std::string obstacle = form.obstacle(); !obstacle.empty()) {
      unsupported_.emplace(name, Unsupported{name, obstacle, /*numeric=*/true});
      return;
    }
    ArrayInfo info{.name = name, .dtype = form.dtype().value()};
    try {
      info.layout = Layout(series.shape);
    } catch (const Error&) {
      rethrow_in(file_name_);
    }
    info.chunks = chunks_of(series);
    info.compression = name_of(form.codec);
    info.stored_bytes = stored_bytes_of(series);
    read_metadata(document_->container, series, info);
    info.unread = unread_of(document_->container, series, info.attributes);
    if (document_->pages.has_reduced() && images_.empty()) {
      info.unread.emplace_back("the reduced pages (overviews or thumbnails)");
    }
    if (form.size() > 0) add_map_axes(series, info, suffix);
    images_.emplace(name, Image{std::move(info), &series});
  }

  void add_map_axes(const Series& series, ArrayInfo& info, const std::string& suffix) {
    if (!has_one_placement(series)) remove_transform(info.attributes);
    const std::optional<Grid> grid = take_grid(info.attributes);
    const AxisPlaces places = places_in(series.shape, series.form()).value();
    for (const auto& [axis, letter] : {std::pair{row_axis, "y"}, {column_axis, "x"}}) {
      if (places[axis] < 0 || (!grid && info.axis_names[places[axis]] != letter)) continue;
      const std::string name = letter + suffix;
      std::ranges::replace(info.axis_names, name, std::string());
      info.axis_names[places[axis]] = name;
      if (!grid) continue;
      coordinates_.emplace(name, coordinate_of(axis == row_axis ? grid->y : grid->x,
                                               series.shape[places[axis]], name, file_name_));
    }
  }

  std::shared_ptr<Document> document_;
  std::string file_name_;
  std::map<std::string, Image> images_;
  std::map<std::string, OpenArray> coordinates_;
  std::map<std::string, Unsupported> unsupported_;
};

}  // namespace

std::unique_ptr<Reader> open_reader(const std::shared_ptr<InputFile>& file,
                                    const ReadOptions& options) {
  return std::make_unique<TiffReader>(file, options);
}

}  // namespace nxa::tiff
