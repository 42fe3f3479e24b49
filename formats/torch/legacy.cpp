// Until PyTorch 1.6: pickles of a magic number, a version, notes on the machine, the object, and
// the keys of its storages. Those follow, each after the count of its little-endian elements.
#include <map>
#include <utility>

#include "base/fail.hpp"
#include "formats/storage/read_ahead.hpp"
#include "formats/torch/checkpoint.hpp"
#include "formats/torch/tensors.hpp"

namespace nxa::torch {
namespace {

constexpr std::string_view magic_bytes = "\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19";
constexpr std::string_view magic_digits = "L119547037146038801333356L";  // In protocol 1.
constexpr std::int64_t legacy_version = 1001;
constexpr std::int64_t count_bytes = 8;

class AppendedStorages final : public Storages {
 public:
  AppendedStorages(std::shared_ptr<InputFile> file, const Pickle& pickle, const Pickle& keys)
      : file_(std::move(file)), bytes_(read_ahead(file_)) {
    try {
      for (const Object& object : pickle.objects()) {
        if (const std::optional<Storage> storage = storage_in(object)) note(*storage);
      }
    } catch (const Error&) {
      rethrow_in(file_->name());
    }
    std::int64_t end = keys.end();
    for (const Value& key : sequence_in(keys.root())) {
      const auto found = places_.find(storage_key_in(key));
      if (found == places_.end()) refuse("it lists a storage that nothing refers to");
      Extent& place = found->second;
      place.offset = end + count_bytes;
      end = place.offset + place.elements * place.width;
      file_->reach(end);
    }
    for (const auto& [key, place] : places_) {
      if (place.offset == 0) refuse(fmt::format("its storage '{}' is missing", key));
    }
  }

  /// Checking the count only now spares a listing a read for each storage.
  Region open(const std::string& key) override {
    const Extent& place = places_.at(key);
    std::int64_t count = 0;
    bytes_->read(place.offset - count_bytes, std::as_writable_bytes(std::span(&count, 1)));
    if (count != place.elements) {
      refuse(fmt::format("its storage '{}' has {} elements, and should have {}", key, count,
                         place.elements));
    }
    return {bytes_, place.offset};
  }

  void verify() override {
    for (const auto& [key, place] : places_) open(key);
  }

 private:
  struct Extent {
    std::int64_t elements = 0;
    int width = 0;
    std::int64_t offset = 0;
  };

  void note(const Storage& storage) {
    const Extent& first =
        places_.try_emplace(storage.key, Extent{storage.elements, storage.width}).first->second;
    if (first.elements * first.width == storage.elements * storage.width) return;
    fail_damaged("it gives its storage '{}' two sizes", storage.key);
  }

  [[noreturn]] void refuse(std::string_view cause) const {
    fail_damaged("{}: {}", file_->name(), cause);
  }

  std::shared_ptr<InputFile> file_;
  std::shared_ptr<ByteSource> bytes_;
  std::map<std::string, Extent> places_;
};

}  // namespace

bool is_legacy(InputFile& file) {
  const std::string first = file.peek(0, 1);
  if (first == "L") return file.peek(0, std::ssize(magic_digits)) == magic_digits;
  // The protocol comes first, and from 4 on the length of a frame.
  constexpr std::int64_t longest_start = 2 + 9 + std::ssize(magic_bytes);
  return first == "\x80" && file.peek(0, longest_start).find(magic_bytes) != std::string::npos;
}

Checkpoint read_legacy(const std::shared_ptr<InputFile>& file) {
  std::int64_t position = 0;
  const auto next = [&] {
    Pickle pickle(file, position, file->size(), file->name());
    position = pickle.end();
    return pickle;
  };
  next();
  if (next().root() != Value(legacy_version)) {
    fail("{}: it is of another version of PyTorch's older form than {}", file->name(),
         legacy_version);
  }
  next();
  Pickle pickle = next();
  auto storages = std::make_unique<AppendedStorages>(file, pickle, next());
  return {std::move(pickle), std::move(storages)};
}

}  // namespace nxa::torch
