#include "formats/netcdf3/source.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "base/names.hpp"
#include "formats/elements/column.hpp"
#include "formats/elements/flat.hpp"
#include "kernels/unaligned.hpp"

namespace nxa::netcdf3 {
namespace {

/// Gives each byte as a string of its own, and a NUL as the empty one.
class Characters final : public FlatSource {
 public:
  Characters(std::shared_ptr<FlatSource> bytes, SourceTraits traits, Text text)
      : FlatSource(std::move(traits)), bytes_(std::move(bytes)), text_(std::move(text)) {
    for (std::size_t code = 1; code < numbers_.size(); ++code) {
      numbers_[code] = text_.lexicon->number_of(std::string(1, char(code)));
    }
  }

  void read_run(std::int64_t position, std::int64_t count, std::byte* to) override {
    bytes_->read_run(position, count, to);
    // From the end, so that no number overwrites a byte that is still needed.
    for (std::int64_t i = count - 1; i >= 0; --i) {
      store_unaligned(numbers_[std::to_integer<std::size_t>(to[i])], to, i);
    }
  }

 private:
  std::shared_ptr<FlatSource> bytes_;
  Text text_;
  std::array<std::int64_t, 256> numbers_{};
};

}  // namespace

std::shared_ptr<Source> open_source(const std::shared_ptr<InputFile>& file,
                                    const VariableEntry& variable, const Records& records,
                                    const ArrayInfo& info) {
  SourceTraits traits{label_of(file->name(), info.name), variable.dtype, info.layout};
  std::shared_ptr<FlatSource> stored;
  if (variable.has_records && (records.bytes > variable.slab_bytes || records.count == 0)) {
    const ColumnPlace slabs{
        file->record_caches().at({records.begin, 0}, records.count, records.bytes), records.begin,
        file->size(), variable.begin - records.begin, variable.slab_bytes};
    stored = flat_source(column_of(file, slabs), traits, {.big_endian = true});
  } else {
    stored = flat_source(file, traits, {.offset = variable.begin, .big_endian = true});
  }
  if (!info.text) return stored;
  traits.dtype = info.dtype;
  return std::make_shared<Characters>(std::move(stored), std::move(traits), *info.text);
}

}  // namespace nxa::netcdf3
