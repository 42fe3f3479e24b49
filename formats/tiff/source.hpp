#pragma once

#include <memory>
#include <optional>
#include <string>

#include "engine/source.hpp"
#include "formats/tiff/series.hpp"

namespace nxa::tiff {

/// What sources share with their reader.
struct Document {
  explicit Document(std::shared_ptr<InputFile> file)
      : container(std::move(file)), pages(container) {}

  Container container;
  Pages pages;
  std::vector<Series> series;
};

/// As in ArrayInfo: a tile, or as many strips as are worth a task.
[[nodiscard]] std::optional<Dims> chunks_of(const Series& series);

/// The series is the document's, and has no obstacle. Pieces that are not stored hold `fill`, or
/// zeros. `name` is for messages.
[[nodiscard]] std::shared_ptr<Source> source_of(std::shared_ptr<const Document> document,
                                                const Series& series,
                                                const std::optional<Array>& fill, std::string name);

}  // namespace nxa::tiff
