// One field of a table of records, as bytes of its own.
#pragma once

#include <cstdint>
#include <memory>

#include "formats/storage/byte_source.hpp"
#include "formats/storage/record_cache.hpp"

namespace nxa {

struct ColumnPlace {
  std::shared_ptr<RecordCache> table;
  std::int64_t begin = 0;   ///< Of the first record.
  std::int64_t end = 0;     ///< Of the last, which may lack its padding.
  std::int64_t offset = 0;  ///< In a record.
  std::int64_t width = 0;
};

/// Those bytes of each record, end to end. `file` is no stream, and is known to hold them all.
[[nodiscard]] std::shared_ptr<ByteSource> column_of(std::shared_ptr<ByteSource> file,
                                                    ColumnPlace place);

}  // namespace nxa
