// After its header, version 5 is a list of elements: a type, a size and that many bytes. A matrix
// is an element that holds others, and in version 7 each variable is deflated as a whole.
#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <set>
#include <utility>

#include "array/axes.hpp"
#include "array/dtype.hpp"
#include "attributes/numbers.hpp"
#include "base/fail.hpp"
#include "base/names.hpp"
#include "base/text.hpp"
#include "formats/codecs/framing.hpp"
#include "formats/format/name_list.hpp"
#include "formats/mat/inflated.hpp"
#include "formats/mat/sources.hpp"
#include "kernels/copy.hpp"

namespace nxa::mat {
namespace {

constexpr std::int64_t header_bytes = 128;
constexpr std::int64_t tag_bytes = 8;

/// The full names of a file's fields may take this much.
constexpr std::int64_t max_all_name_bytes = 128 << 20;

enum class Type : std::uint32_t { matrix = 14, compressed = 15, utf8 = 16 };

/// The numeric ones follow in the order of `class_dtypes`.
enum class Class : std::uint8_t {
  cell = 1,
  structure = 2,
  object = 3,
  characters = 4,
  sparse = 5,
  float64 = 6,
  function = 16,
  opaque = 17,
};

constexpr std::array class_dtypes{Dtype::float64, Dtype::float32, Dtype::int8,  Dtype::uint8,
                                  Dtype::int16,   Dtype::uint16,  Dtype::int32, Dtype::uint32,
                                  Dtype::int64,   Dtype::uint64};

std::optional<Dtype> dtype_of(Type type) {
  switch (std::uint32_t(type)) {
    case 1: return Dtype::int8;
    case 2:
    case 16: return Dtype::uint8;
    case 3: return Dtype::int16;
    case 4:
    case 17: return Dtype::uint16;
    case 5: return Dtype::int32;
    case 6:
    case 18: return Dtype::uint32;
    case 7: return Dtype::float32;
    case 9: return Dtype::float64;
    case 12: return Dtype::int64;
    case 13: return Dtype::uint64;
    default: return std::nullopt;
  }
}

struct Element {
  Type type{};
  std::int64_t offset = 0;  ///< Of its bytes.
  std::int64_t size = 0;

  /// Up to four bytes may share the tag's place, and a stream cannot go back for them cheaply.
  std::optional<std::string> small;

  [[nodiscard]] std::int64_t end() const { return offset + size; }
};

/// Takes the elements between two offsets in turn.
struct Cursor {
  ByteSource* bytes;
  bool is_big_endian;
  std::string label;  ///< For messages.
  std::int64_t position;
  std::int64_t end;

  [[noreturn]] void fail_damaged_by(std::string_view cause) const {
    fail_damaged("{}: the file is damaged: {}", label, cause);
  }

  [[nodiscard]] std::vector<std::uint32_t> words_in(std::string_view stored) const {
    std::vector<std::uint32_t> words(stored.size() / 4);
    const std::span<std::byte> raw = std::as_writable_bytes(std::span(words));
    std::ranges::copy(std::as_bytes(std::span(stored)).first(raw.size()), raw.begin());
    if (is_big_endian) swap_bytes(raw.data(), std::ssize(words), 4);
    return words;
  }

  [[nodiscard]] std::string read(std::int64_t offset, std::int64_t size) const {
    std::string stored(size, '\0');
    bytes->read(offset, std::as_writable_bytes(std::span(stored)));
    return stored;
  }

  Element next() {
    if (position + tag_bytes > end) fail_damaged_by("a part of a matrix is missing");
    const std::string tag = read(position, tag_bytes);
    const std::vector<std::uint32_t> words = words_in(tag);
    Element element{Type(words[0]), position + tag_bytes, words[1]};
    if (const std::uint32_t size = words[0] >> 16; size > 0) {
      if (size > 4) fail_damaged_by("a small element has more than 4 bytes");
      element = {Type(words[0] & 0xffff), position + 4, size, tag.substr(4, size)};
    }
    if (element.end() > end) fail_damaged_by("a part is larger than its matrix");
    const std::int64_t padding =
        element.type == Type::compressed ? 0 : (position - element.end()) & 7;
    position = element.end() + padding;
    return element;
  }

  std::string next_bytes(std::int64_t most, std::string_view what) {
    const Element element = next();
    if (element.size > most) {
      fail("{}: {} is past the limit of {} bytes", label, what, grouped(most));
    }
    return element.small ? *element.small : read(element.offset, element.size);
  }

  Numbers next_numbers() {
    const Element element = next();
    const std::optional<Dtype> dtype = dtype_of(element.type);
    if (!dtype) fail_damaged_by(fmt::format("{} is no type of numbers", unsigned(element.type)));
    return {*dtype, element.offset, element.size, element.type == Type::utf8};
  }

  void require_count(const Numbers& numbers, std::int64_t count, bool may_have_more = false) const {
    const std::int64_t has = numbers.bytes / width_of(numbers.dtype);
    if (has == count || (may_have_more && has > count)) return;
    fail_damaged_by(fmt::format("a matrix has {}, but needs {}", counted(has, "number"), count));
  }

  [[nodiscard]] Cursor into(const Element& matrix) const {
    if (matrix.type != Type::matrix) fail_damaged_by("an element is no matrix");
    return {bytes, is_big_endian, label, matrix.offset, matrix.end()};
  }
};

/// What every matrix starts with.
struct Header {
  Class kind = Class::float64;
  bool is_complex = false;
  bool is_logical = false;
  Dims extents{0, 0};
  std::string name;

  [[nodiscard]] bool has_many_arrays() const {
    return kind == Class::sparse || (kind == Class::structure && product(extents) == 1);
  }
};

Header read_header(Cursor& cursor) {
  Header header;
  if (cursor.position == cursor.end) return header;  // That is how a field holds [].
  const std::vector<std::uint32_t> flags = cursor.words_in(cursor.next_bytes(8, "its class"));
  if (flags.empty()) cursor.fail_damaged_by("a matrix has no class");
  header.kind = Class(flags[0] & 0xff);
  header.is_complex = (flags[0] & 0x800) != 0;
  header.is_logical = (flags[0] & 0x200) != 0;
  if (header.kind != Class::opaque) {
    const std::vector<std::uint32_t> extents =
        cursor.words_in(cursor.next_bytes(std::int64_t{4} * max_rank, "its list of extents"));
    if (extents.empty()) cursor.fail_damaged_by("a matrix has no extents");
    header.extents = Dims(extents.begin(), extents.end());
    try {
      // The other elements of a sparse matrix are not stored.
      if (header.kind != Class::sparse) check_shape(header.extents);
    } catch (const Error&) {
      rethrow_in(cursor.label);
    }
  }
  const std::string name = cursor.next_bytes(max_name_bytes, "its name");
  header.name = clean_name(name.substr(0, name.find('\0')));
  return header;
}

std::string reason_for(Class kind) {
  switch (kind) {
    case Class::cell: return "a cell array";
    case Class::structure: return "an array of structs";
    case Class::function: return "a function handle";
    case Class::object:
    case Class::opaque: return "an object, such as a table or a string";
    default: return fmt::format("the unknown class {}", int(kind));
  }
}

/// What all variables of a file may still take.
struct Allowance {
  std::int64_t objects = max_objects;
  std::int64_t name_bytes = max_all_name_bytes;

  void spend(const std::string& file, std::string_view name) {
    name_bytes -= std::ssize(name);
    if (--objects >= 0 && name_bytes >= 0) return;
    fail("{}: it is past the limit of {} variables and fields, or of {} for their names", file,
         grouped(max_objects), size_text(max_all_name_bytes));
  }
};

/// Goes through one variable from its start, and never back.
class Walk {
 public:
  Walk(std::string file, OpenBytes open, Allowance& allowance)
      : file_(std::move(file)), open_(std::move(open)), allowance_(allowance) {}

  Objects run(Cursor cursor, const std::string& name) && {
    add(std::move(cursor), name);
    return std::move(objects_);
  }

 private:
  void add(Cursor cursor, const std::string& name) {
    check_depth(file_, name);
    cursor.label = label_of(file_, name);
    const Header header = read_header(cursor);
    const std::size_t numeric = std::size_t(header.kind) - std::size_t(Class::float64);
    const bool is_container = header.kind == Class::cell || header.kind == Class::structure;
    if (header.kind == Class::sparse) return add_sparse(cursor, header, name);
    if (header.has_many_arrays()) return add_fields(cursor, name);
    if (header.kind == Class::characters) return add_text(cursor, header, name);
    if (numeric < class_dtypes.size()) {
      return add_numbers(cursor, header, class_dtypes[numeric], name);
    }
    // As in version 7.3, an empty cell or struct is as good as [].
    if (is_container && product(header.extents) == 0) {
      return describe_numbers(new_matrix(cursor, name, {}), Dtype::float64, header.extents);
    }
    objects_.unsupported[name] = {name, reason_for(header.kind)};
  }

  Matrix& new_matrix(const Cursor& cursor, const std::string& name, const Numbers& real) {
    return objects_.matrices[name] = {{.name = name}, open_, cursor.is_big_endian, real};
  }

  void add_values(const Cursor& cursor, const Header& header, Dtype dtype, const Numbers& real,
                  const std::string& name) {
    const std::int64_t count = product(header.extents);
    const bool may_have_more = header.kind == Class::sparse;
    cursor.require_count(real, count, may_have_more);
    if (header.is_complex && bits_of(dtype) == 64 && dtype != Dtype::float64) {
      objects_.unsupported[name] = {name, "complex integers of 64 bits", /*numeric=*/true};
      return;
    }
    Matrix& matrix = new_matrix(cursor, name, real);
    if (header.is_complex) {
      dtype = dtype == Dtype::float32 ? Dtype::complex64 : Dtype::complex128;
      matrix.find_imaginary = [cursor, count, may_have_more](ByteSource& bytes) {
        Cursor rest = cursor;
        rest.bytes = &bytes;
        const Numbers imaginary = rest.next_numbers();
        rest.require_count(imaginary, count, may_have_more);
        return imaginary;
      };
    } else if (header.is_logical) {
      dtype = Dtype::boolean;
    }
    describe_numbers(matrix, dtype, header.extents);
  }

  void add_numbers(Cursor& cursor, const Header& header, Dtype dtype, const std::string& name) {
    const Numbers real = product(header.extents) > 0 ? cursor.next_numbers() : Numbers();
    add_values(cursor, header, dtype, real, name);
  }

  void add_text(Cursor& cursor, const Header& header, const std::string& name) {
    Numbers stored = product(header.extents) > 0 ? cursor.next_numbers() : Numbers();
    if (stored.dtype == Dtype::int8) stored.dtype = Dtype::uint8;
    // MATLAB itself writes some empty strings with the extents 1 by 1.
    if (stored.bytes > 0 || product(header.extents) > 1) {
      cursor.require_count(stored, product(header.extents), /*may_have_more=*/stored.is_utf8);
    }
    describe_text(new_matrix(cursor, name, stored), header.extents);
  }

  /// As version 7.3 has it: the values, their rows, and where each column starts among them.
  void add_sparse(Cursor& cursor, Header header, const std::string& name) {
    if (header.extents.size() != 2) cursor.fail_damaged_by("a sparse matrix has not two axes");
    const std::int64_t columns = header.extents[1];
    objects_.groups[name] = {
        {"MATLAB_sparse", array_of(Dtype::uint64, {}, std::vector{header.extents[0]})}};
    const Numbers rows = cursor.next_numbers();
    const Numbers starts = cursor.next_numbers();
    if (width_of(starts.dtype) != 4) cursor.fail_damaged_by("a sparse matrix has no 32-bit index");
    cursor.require_count(starts, columns + 1, /*may_have_more=*/true);
    // A single index lies in its tag, and counts no values.
    const std::int64_t count =
        columns == 0 ? 0 : cursor.words_in(cursor.read(starts.offset + 4 * columns, 4))[0];
    cursor.require_count(rows, count, /*may_have_more=*/true);
    describe_numbers(new_matrix(cursor, name + "/ir", rows), Dtype::uint64, {count});
    describe_numbers(new_matrix(cursor, name + "/jc", starts), Dtype::uint64, {columns + 1});

    Numbers values = count > 0 ? cursor.next_numbers() : Numbers();
    // MATLAB calls these bytes float64.
    if (header.is_logical && values.bytes < count * width_of(values.dtype)) {
      values.dtype = Dtype::uint8;
    }
    header.extents = {count};
    add_values(cursor, header, Dtype::float64, values, name + "/data");
  }

  void add_fields(Cursor& cursor, const std::string& name) {
    objects_.groups[name];
    const std::vector<std::uint32_t> lengths = cursor.words_in(cursor.next_bytes(4, "a length"));
    const std::string names = cursor.next_bytes(max_all_name_bytes, "its list of fields");
    if (names.empty()) return;
    allowance_.spend(file_, names);
    if (lengths.empty() || lengths[0] == 0 || lengths[0] > max_name_bytes) {
      cursor.fail_damaged_by("the names of a struct's fields have no valid length");
    }
    std::set<std::string> taken;
    std::map<std::string, int> repeats;
    for (std::size_t at = 0; at + lengths[0] <= names.size(); at += lengths[0]) {
      std::string stored = names.substr(at, lengths[0]);
      stored.resize(std::min(stored.find('\0'), stored.size()));
      std::ranges::replace(stored, '/', '_');
      // Old versions let a name repeat, and SciPy tells those apart in this way.
      std::string field = stored;
      while (field.empty() || !taken.insert(field).second) {
        field = fmt::format("_{}_{}", ++repeats[stored], stored);
      }
      const std::string full_name = join_names(name, field);
      allowance_.spend(file_, full_name);
      add(cursor.into(cursor.next()), full_name);
    }
  }

  std::string file_;
  OpenBytes open_;
  Allowance& allowance_;
  Objects objects_;
};

/// What the variables of a file share.
struct Shared {
  std::shared_ptr<InputFile> file;
  bool is_big_endian = false;
  bool list_only = false;
  Allowance allowance;
  std::optional<File> spool;
  std::shared_ptr<InputFile> spooled;

  [[nodiscard]] Cursor cursor_on(ByteSource& bytes, std::int64_t start) const {
    return {&bytes, is_big_endian, file->name(), start, INT64_MAX};
  }
};

struct Stored {
  OpenBytes open;
  Element matrix;
  std::int64_t compressed_bytes = 0;
};

/// Its fields could otherwise be reached only by inflating all before each.
void spool(Stored& stored, Shared& shared) {
  if (!shared.spool) {
    shared.spooled =
        std::make_shared<InputFile>(shared.file->name(), shared.spool.emplace(File::temporary()));
  }
  const std::int64_t start = shared.spool->size();
  const std::shared_ptr<ByteSource> bytes = stored.open();
  copy_bytes(*bytes, stored.matrix.offset, *shared.spool, start, stored.matrix.size);
  bytes->read_to_end();
  shared.spooled->update_size();
  stored.matrix.offset = start;
  stored.open = [file = shared.spooled] { return file; };
}

Objects objects_of(Stored stored, const std::string& name, bool has_many_arrays, Shared& shared) {
  const bool is_compressed = stored.compressed_bytes > 0;
  if (is_compressed && has_many_arrays && !shared.list_only) spool(stored, shared);
  const std::shared_ptr<ByteSource> bytes = stored.open();
  Objects objects = Walk(shared.file->name(), stored.open, shared.allowance)
                        .run(shared.cursor_on(*bytes, 0).into(stored.matrix), name);
  if (!is_compressed) return objects;
  for (auto& [member, matrix] : objects.matrices) {
    const double share = double(matrix.info.stored_bytes) / double(stored.matrix.size);
    matrix.info.stored_bytes = std::llround(share * double(stored.compressed_bytes));
    matrix.info.compression = "gzip";
  }
  return objects;
}

}  // namespace

bool is_version5(InputFile& file) {
  using namespace std::string_view_literals;
  const std::string header = file.peek(0, header_bytes);
  // The first four bytes of version 4 have a zero.
  if (header.find('\0') < 4) return false;
  return header.starts_with("MATLAB 5.0") ||
         (std::ssize(header) == header_bytes &&
          (header.ends_with("\0\1IM"sv) || header.ends_with("\1\0MI"sv)));
}

Variables variables_of_version5(const std::shared_ptr<InputFile>& file, bool list_only) {
  file->reach(header_bytes);
  const auto shared =
      std::make_shared<Shared>(Shared{file, file->peek(header_bytes - 2, 2) == "MI", list_only});
  Variables variables;
  for (Cursor top = shared->cursor_on(*file, header_bytes); top.position < file->size();) {
    const Element element = top.next();
    file->reach(element.end());
    top.position = element.end();
    Stored stored{[file] { return file; }, element};
    std::shared_ptr<ByteSource> bytes = file;
    if (element.type == Type::compressed) {
      bytes = inflated(file, element.offset, element.size, file->name());
      stored.matrix = shared->cursor_on(*bytes, 0).next();
      stored.compressed_bytes = element.size;
      if (stored.matrix.size / highest_ratio::deflate > element.size) {
        top.fail_damaged_by(
            fmt::format("{} bytes cannot hold {}", element.size, stored.matrix.size));
      }
    }
    Cursor cursor = shared->cursor_on(*bytes, 0).into(stored.matrix);
    const Header header = read_header(cursor);
    // What has no name is the inside of the file's objects.
    if (header.name.empty()) continue;
    shared->allowance.spend(file->name(), header.name);
    if (element.type == Type::compressed) {
      stored.open = [file, offset = element.offset, size = element.size,
                     label = label_of(file->name(), header.name)] {
        return inflated(file, offset, size, label);
      };
    }
    variables[header.name] = [stored, name = header.name, has_many = header.has_many_arrays(),
                              shared] { return objects_of(stored, name, has_many, *shared); };
  }
  return variables;
}

}  // namespace nxa::mat
