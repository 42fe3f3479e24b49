// Arrays that are stored as a record for each chunk, and then a table of those records.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "formats/native/description.hpp"
#include "formats/native/index.hpp"

namespace nxa::native {

[[nodiscard]] SinkTraits chunk_sink_traits(const Dims& chunks);

/// Writes what follows the array's description, and completes its entry. `level` is zstd's.
void write_chunks(RecordWriter& records, const Description& array, int level,
                  const std::function<void(Sink&)>& fill, Entry& entry);

/// `table` is the array's table, in a file that can seek. It is read an entry at a time.
[[nodiscard]] std::shared_ptr<Source> chunk_source(std::shared_ptr<InputFile> file,
                                                   const Description& array, std::string label,
                                                   const Entry& entry, const Record& table);

}  // namespace nxa::native
