// The fuzz targets, of which $NXA_FUZZ_TARGET names one. Whatever the bytes, each must return or
// throw Error. seeds.py makes their first inputs.
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <stdexcept>
#include <tuple>

#include "base/fail.hpp"
#include "engine/execute.hpp"
#include "engine/subgraph.hpp"
#include "formats/codecs/codecs.hpp"
#include "formats/files/input.hpp"
#include "formats/native/record.hpp"
#include "formats/storage/descriptor.hpp"
#include "kernels/unaligned.hpp"
#include "nxa/ops.hpp"
#include "nxa/pipeline.hpp"
#include "ops/expr.hpp"

namespace nxa {
namespace {

namespace fs = std::filesystem;
using native::bytes_of;

/// A few bytes can rightly ask for any amount of work, which is then left undone.
constexpr std::int64_t most_elements = 1 << 12;

void ignore_warning(const std::string& /*message*/) {}

const Options& options() {
  static const Options fixed{.threads = 1, .memory = 64 << 20, .on_warning = ignore_warning};
  return fixed;
}

template <class Step>
void attempt(Step step) {
  try {
    step();
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a refusal is a right answer.
  }
}

bool is_small(const Dims& shape) {
  double size = 1;
  for (const std::int64_t extent : shape) size *= double(std::max<std::int64_t>(extent, 1));
  return size <= most_elements;
}

// Pipelines.

void fuzz_pipeline(std::string_view text) {
  static const Array x = evaluate(Pipeline("arange(24) | cast(f32) | reshape(2, 3, 4)").apply());
  const Pipeline pipeline{std::string(text)};
  const Expr result = pipeline.uses("x") ? pipeline.apply(x) : pipeline.apply();
  const NodePtr root = node_of(result);
  const Subgraph graph({&root, 1});
  if (std::ranges::all_of(graph.nodes(), is_small, &Node::shape)) {
    std::ignore = evaluate(result, options());
  } else {
    std::ignore = summarize_plan(root, {}, options());
  }
}

// Files.

/// Of a large array, only the last element.
void read_array(const OpenArray& array) {
  std::ignore = to_json(array.info.attributes);
  if (array.info.chunks && !is_small(*array.info.chunks)) return;
  const Expr all = expr_of(array.source);
  const std::vector<Subscript> last(all.rank(), std::int64_t{-1});
  std::ignore = evaluate(is_small(all.shape()) ? all : subscript(all, last), options());
}

void read_path(const std::string& path, std::string_view format, std::optional<Dtype> dtype = {}) {
  attempt([&] {
    const OpenInput input(path, {.format = std::string(format), .dtype = dtype}, options());
    const Contents contents = input.walk(read_array);
    for (const GroupInfo& group : contents.groups) std::ignore = to_json(group.attributes);
    input.reader().verify_rest();
  });
}

File file_of(std::string_view bytes) {
  File file(memfd_create("input", 0), "the input");
  file.write(bytes_of(bytes));
  return file;
}

/// From a file, and then from a pipe, for which formats have other code.
void read_bytes(std::string_view bytes, std::string_view format) {
  read_path(path_of(file_of(bytes)), format);
  int ends[2];
  if (pipe2(ends, O_NONBLOCK) != 0) std::abort();
  const File pipe(ends[0], "the pipe");
  File(ends[1], "the pipe").write(bytes_of(bytes.substr(0, 64 << 10)));
  read_path(path_of(pipe), format);
}

void fuzz_csv(std::string_view text) {
  const File file = file_of(text);
  const std::string path = path_of(file);
  read_path(path, "csv");
  attempt([&] {
    std::ignore = OpenInput(path, {.format = "csv", .metadata_only = true}, options()).list();
  });
  read_path(path + ":b,a", "csv", Dtype::int8);
}

/// Removes and returns what comes before `separator`, which is removed too.
std::string_view take_until(std::string_view& text, std::string_view separator) {
  const std::string_view taken = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(taken.size() + separator.size(), text.size()));
  return taken;
}

struct TemporaryFolder {
  TemporaryFolder() {
    if (mkdtemp(path.data()) == nullptr) std::abort();
  }
  ~TemporaryFolder() {
    std::error_code ignored;
    fs::remove_all(path, ignored);
  }

  std::string path = fs::temp_directory_path() / "nxa-fuzz-XXXXXX";
};

/// Each file is its name on a line, its bytes, and a line of four '='.
void read_folder(std::string_view files, std::string_view format) {
  const TemporaryFolder folder;
  while (!files.empty()) {
    std::string_view bytes = take_until(files, "\n====\n");
    const std::string name(take_until(bytes, "\n"));
    if (name.find("..") != name.npos) return;
    const fs::path path = folder.path + "/" + name;
    std::error_code ignored;
    fs::create_directories(path.parent_path(), ignored);
    File::open(path, O_WRONLY | O_CREAT | O_TRUNC).write(bytes_of(bytes));
  }
  read_path(folder.path, format);
}

/// Makes the checksums of an nxa file right again, or no change would get past them.
std::string resealed(std::string file) {
  using namespace native;
  const std::span bytes = std::as_writable_bytes(std::span(file));
  const auto seal = [&](std::int64_t offset, std::int64_t size) {
    const auto covered = bytes.subspan(offset, size - 8);
    store_unaligned(checksum(covered, offset), covered.data() + covered.size());
  };
  if (std::ssize(bytes) < header_bytes) return file;
  seal(0, header_bytes);

  std::vector<Record> records;
  for (auto at = header_bytes; at + head_bytes <= std::ssize(bytes); at = records.back().end()) {
    const Record record{load_unaligned<Head>(&bytes[at]), at};
    seal(at, head_bytes);
    if (record.size < 0 || record.size > std::ssize(bytes) - record.body()) break;
    records.push_back(record);
  }
  for (std::size_t i = 0; i < records.size(); ++i) {
    Record& record = records[i];
    const auto body = bytes.subspan(record.body(), record.size);
    if (record.tag == Tag::sums && record.number > 0 && i + 1 < records.size()) {
      Bytes data = bytes.subspan(records[i + 1].body(), records[i + 1].size);
      for (std::int64_t block = 0; block < record.size / 8 && !data.empty(); ++block) {
        const std::int64_t size = std::min(record.number, std::ssize(data));
        store_unaligned(checksum(data.first(size)), body.data(), block);
        data = data.subspan(size);
      }
    }
    if (record.tag != Tag::data) record.body_checksum = checksum(body);
    store_unaligned<Head>(record, &bytes[record.offset]);
    seal(record.offset, head_bytes);
  }
  return file;
}

// Chunks.

/// A byte for the codec and two for its settings, and then the chunk.
void fuzz_chunk(std::string_view input) {
  if (input.size() < 3) return;
  const auto setting = [&](int i) { return std::int64_t{static_cast<unsigned char>(input[i])}; };
  ChunkBytes chunk;
  std::ranges::copy(bytes_of(input.substr(3)), chunk.next(std::ssize(input) - 3).begin());
  constexpr std::int64_t most_bytes = 1 << 14;
  const auto bitshuffle = [&](Bitshuffle::Codec codec) {
    bitshuffle_decode(chunk, {setting(1), setting(2), codec}, most_bytes);
  };
  switch (input[0]) {
    case 'a': return bitshuffle(Bitshuffle::Codec::none);
    case 'b': return bitshuffle(Bitshuffle::Codec::lz4);
    case 'c': return bitshuffle(Bitshuffle::Codec::zstd);
    case 'd': return blosc_decode(chunk, most_bytes);
    case 'e': return crc32c_decode(chunk);
    case 'f': return fletcher32_decode(chunk);
    case 'g': return gzip_decode(chunk, most_bytes);
    case 'h': return lz4_blocks_decode(chunk, most_bytes);
    case 'i': return lz4_decode(chunk, most_bytes);
    case 'j': return lzf_decode(chunk, most_bytes);
    case 'k': return unshuffle(chunk, setting(1) + 1);
    case 'l': return zlib_decode(chunk, most_bytes);
    case 'n': return bzip2_decode(chunk, most_bytes);
    case 'o': return lzma_decode(chunk, {}, most_bytes);
    default: return zstd_decode(chunk, most_bytes);
  }
}

void fuzz(std::string_view target, std::string_view input) {
  if (target == "pipeline") return fuzz_pipeline(input);
  if (target == "chunk") return fuzz_chunk(input);
  if (target == "netcdf3") return read_bytes(input, target);
  if (target == "zarr" && input.starts_with("PK")) return read_bytes(input, target);
  if (target == "zarr") return read_folder(input, target);
  if (target == "nxa") return read_bytes(resealed(std::string(input)), target);
  if (target == "numpy") return read_bytes(input, input.starts_with("PK") ? "npz" : "npy");
  if (target == "safetensors" && input.starts_with("model")) return read_folder(input, target);
  if (target == "safetensors") return read_bytes(input, target);
  if (target == "gguf" || target == "torch") return read_bytes(input, target);
  if (target == "tiff" || target == "mat") return read_bytes(input, target);
  if (target == "csv") return fuzz_csv(input);
  throw std::invalid_argument("$NXA_FUZZ_TARGET names no target");
}

}  // namespace
}  // namespace nxa

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const char* const target = std::getenv("NXA_FUZZ_TARGET");
  const std::string_view input(reinterpret_cast<const char*>(data), size);
  nxa::attempt([&] { nxa::fuzz(target != nullptr ? target : "", input); });
  return 0;
}

#ifndef NXA_FUZZ
/// Without libFuzzer, it replays the files that are named.
int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
  for (const char* path : std::span(argv, argc).subspan(1)) {
    fmt::print(stderr, "{}\n", path);
    nxa::InputFile file(path);
    const std::string input = file.peek(0, file.size());
    LLVMFuzzerTestOneInput(reinterpret_cast<const std::uint8_t*>(input.data()), input.size());
  }
}
#endif
