#include "attributes/shelf.hpp"

#include <span>
#include <utility>

#include "array/dtype.hpp"
#include "attributes/conventions.hpp"

namespace nxa {
namespace {

constexpr std::int64_t most_kept_bytes = 4 << 20;
constexpr std::int64_t least_shelved_bytes = 512;

struct ValueBytes {
  std::int64_t operator()(const std::string& text) const { return std::ssize(text); }
  std::int64_t operator()(const JsonText& json) const { return std::ssize(json.text); }
  std::int64_t operator()(const Shelved& /*value*/) const { return 0; }
  std::int64_t operator()(const Array& numbers) const {
    return packed_bytes(numbers.dtype(), numbers.size());
  }
  std::int64_t operator()(const std::vector<std::string>& texts) const {
    std::int64_t bytes = 0;
    for (const std::string& text : texts) bytes += std::int64_t(sizeof(std::string) + text.size());
    return bytes;
  }
};

/// Bytes that have been appended to the shelf's file.
class ShelvedBytes {
 public:
  ShelvedBytes(std::shared_ptr<const File> file, std::span<const std::byte> bytes)
      : file_(std::move(file)), offset_(file_->size()), size_(bytes.size()) {
    file_->write_at(offset_, bytes);
  }

  ShelvedBytes(std::shared_ptr<const File> file, const std::string& text)
      : ShelvedBytes(std::move(file), std::as_bytes(std::span(text))) {}

  [[nodiscard]] std::size_t size() const { return size_; }
  void read(std::span<std::byte> to) const { file_->read_at(offset_, to); }

  [[nodiscard]] std::string text() const {
    std::string text(size_, '\0');
    read(std::as_writable_bytes(std::span(text)));
    return text;
  }

 private:
  std::shared_ptr<const File> file_;
  std::int64_t offset_;
  std::size_t size_;
};

struct Shelve {
  std::shared_ptr<const File> file;

  Shelved operator()(const Shelved& value) const { return value; }

  Shelved operator()(const std::string& text) const {
    return {[bytes = ShelvedBytes(file, text)] { return Attribute{.value = bytes.text()}; }};
  }

  Shelved operator()(const JsonText& json) const {
    return {[bytes = ShelvedBytes(file, json.text)] {
      return Attribute{.value = JsonText{bytes.text()}};
    }};
  }

  Shelved operator()(const Array& numbers) const {
    const Claim claim(numbers.buffer());
    return {[bytes = ShelvedBytes(file, claim.bytes()), dtype = numbers.dtype(),
             layout = numbers.layout()] {
      const Buffer buffer = Array(Dtype::uint8, {std::int64_t(bytes.size())}).buffer();
      bytes.read(Claim(buffer).writable_bytes());
      return Attribute{.value = Array(dtype, layout, buffer)};
    }};
  }

  Shelved operator()(const std::vector<std::string>& texts) const {
    std::string all;
    std::vector<std::size_t> sizes;
    for (const std::string& text : texts) {
      all += text;
      sizes.push_back(text.size());
    }
    return {[all = ShelvedBytes(file, all),
             sizes = ShelvedBytes(file, std::as_bytes(std::span(sizes)))] {
      return Attribute{.value = split_texts(all, sizes)};
    }};
  }

  static std::vector<std::string> split_texts(const ShelvedBytes& all, const ShelvedBytes& sizes) {
    std::vector<std::size_t> each(sizes.size() / sizeof(std::size_t));
    sizes.read(std::as_writable_bytes(std::span(each)));
    const std::string joined = all.text();
    std::vector<std::string> texts;
    std::size_t start = 0;
    for (const std::size_t size : each) {
      texts.push_back(joined.substr(start, size));
      start += size;
    }
    return texts;
  }
};

}  // namespace

void AttributeShelf::shelve_large(Attributes& attributes) {
  for (Attribute& attribute : attributes) {
    const std::int64_t bytes = std::visit(ValueBytes(), attribute.value);
    if (bytes < least_shelved_bytes || packs(attribute)) {
      continue;
    }
    if (kept_bytes_ + bytes <= most_kept_bytes) {
      kept_bytes_ += bytes;
      continue;
    }
    if (!file_) file_ = std::make_shared<File>(File::temporary());
    attribute.value = std::visit(Shelve{file_}, attribute.value);
  }
}

Attributes unshelved(Attributes attributes) {
  for (Attribute& attribute : attributes) {
    if (const auto* shelved = std::get_if<Shelved>(&attribute.value)) {
      attribute.value = shelved->load().value;
    }
  }
  return attributes;
}

}  // namespace nxa
