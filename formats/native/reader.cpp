#include <algorithm>
#include <exception>
#include <set>
#include <utility>

#include "attributes/shelf.hpp"
#include "base/fail.hpp"
#include "base/names.hpp"
#include "formats/elements/strings.hpp"
#include "formats/native/chunks.hpp"
#include "formats/native/fields.hpp"
#include "formats/native/native.hpp"
#include "formats/native/scanner.hpp"
#include "formats/native/stream_source.hpp"

namespace nxa::native {
namespace {

ArrayInfo info_of(const Description& array, const Entry& entry) {
  return {.name = array.name,
          .dtype = array.strings ? Dtype::int64 : array.dtype,
          .layout = array.strings ? Layout(array.strings->shape) : array.layout(),
          .chunks = array.view || array.strings ? std::nullopt : array.chunks,
          .compression = array.compressed ? "zstd" : "",
          .stored_bytes = entry.stored_bytes,
          .attributes = array.attributes,
          .axis_names = array.axis_names,
          .unlimited = array.unlimited,
          .text = array.strings ? std::optional(array.strings->text) : std::nullopt};
}

/// `stored` has the stored elements, which for text are bytes.
OpenArray opened_as(ArrayInfo info, std::shared_ptr<Source> stored) {
  if (info.text) stored = counted_strings(std::move(stored), *info.text, info.layout.shape());
  return {std::move(info), std::move(stored)};
}

/// Adds the groups, from `top` down, that are there only because something lies in them.
void add_implied_groups(Contents& contents, const std::string& top) {
  std::set<std::string> implied;
  if (top.empty()) implied.insert("");
  const auto add_parents = [&](std::string name) {
    for (auto slash = name.rfind('/'); slash != name.npos && slash >= top.size();
         slash = name.rfind('/')) {
      name.resize(slash);
      if (!implied.insert(name).second) return;
    }
  };
  for (const ArrayInfo& array : contents.arrays) add_parents(array.name);
  for (const Unsupported& object : contents.unsupported) add_parents(object.name);
  for (const GroupInfo& group : contents.groups) add_parents(group.name);
  for (const GroupInfo& group : contents.groups) implied.erase(group.name);
  for (const std::string& name : implied) contents.groups.push_back({name});
  std::ranges::sort(contents.groups, {}, &GroupInfo::name);
}

/// Finds arrays by the index of a file, or by scanning a stream for as long as it can stay one.
class NativeReader final : public Reader {
 public:
  NativeReader(std::shared_ptr<InputFile> file, ReadOptions options)
      : file_(std::move(file)), options_(std::move(options)), header_(read_header(*file_)) {
    const bool needs_going_back = !promises(replaces_nothing) ||
                                  (promises(has_companions) && !promises(leads_with_coordinates));
    if (needs_going_back && !options_.list_only) file_->spool();
    if (file_->is_stream()) {
      scanner_ = std::make_shared<Scanner>(file_, header_, Scanner::Mode::check);
    } else {
      read_directory();
    }
  }

  Contents list(const std::string& name) override {
    if (reach_data_array()) {
      listed_ahead_ = true;
    } else {
      if (!options_.list_only) spool_rest();
      while (scan_to_array()) {
      }
    }
    Contents contents;
    AttributeShelf shelf;
    for (auto it = directory().lower_bound(name); it != directory().end(); ++it) {
      if (!it->first.starts_with(name)) break;
      if (is_within(it->first, name)) add_to(contents, shelf, it->first, it->second);
    }
    add_implied_groups(contents, name);
    return contents;
  }

  std::optional<OpenArray> open(const std::string& name) override {
    const auto finish = [scanner = scanner_] { finish_stream(*scanner); };
    if (reach_data_array()) {
      const bool is_next = file_->is_stream() && name_or_data(name) == data_->name &&
                           scanner_->offset() == data_->start;
      if (is_next) return listed_ahead_ ? open_arriving([] {}) : open_arriving(finish);
    } else if (!name.empty() && !has_arrived_) {
      while (file_->is_stream() && !directory().contains(name) && scan_to_array()) {
        if (scanner_->name() == name) return open_arriving(finish);
        if (is_within(scanner_->name(), name)) spool_rest(/*with_current=*/true);
      }
    }
    const auto found = directory().find(name_or_data(name));
    if (found == directory().end() || !found->second.is_array) return std::nullopt;
    return open_stored(found->first, found->second);
  }

  Contents walk(const std::string& name, const Visit& visit) override {
    std::int64_t visited_to = 0;
    if (reach_data_array()) {
      visited_to = data_->start;
      const auto is_wanted = [&](auto& array) {
        return is_within(array, name) && is_readable(array);
      };
      for (const auto& [array, entry] : Directory(directory())) {
        if (entry.is_array && array != data_->name && is_wanted(array)) {
          visit(open_stored(array, entry));
        }
      }
      if (is_wanted(data_->name)) visit(open_arriving([] {}));
    }
    while (file_->is_stream() && scan_to_array()) {
      const std::string array = scanner_->name();
      visited_to = scanner_->offset();
      if (is_within(array, name) && is_readable(array)) visit(open_arriving([] {}));
    }
    // In stored order. Damage to one array does not keep the others from their visit.
    std::map<std::int64_t, std::string> rest;
    for (const auto& [array, entry] : directory()) {
      if (entry.is_array && entry.offset >= visited_to && is_within(array, name)) {
        rest.emplace(entry.offset, array);
      }
    }
    std::exception_ptr damage;
    for (const auto& [offset, array] : rest) {
      std::optional<OpenArray> opened;
      try {
        if (is_readable(array)) opened = open_stored(array, directory().at(array));
      } catch (const Damage&) {
        if (!damage) damage = std::current_exception();
      }
      if (opened) visit(*opened);
    }
    if (damage) std::rethrow_exception(damage);
    return list(name);
  }

  void finish() override {
    if (!data_) return;
    while (scan_to_array()) {
    }
    if (passed_.size() > data_->descriptions) {
      fail("{}: more follows its array, which a pipe shows too late; save it to a file first",
           file_->name());
    }
  }

  void verify_rest() override {
    while (scan_to_array()) {
    }
    if (!scanner_) check_records();
    if (header_.length != 0 && file_->size() > header_.length) {
      warn("", fmt::format("{} bytes after its end are left from an addition that did not finish",
                           file_->size() - header_.length));
    }
  }

 private:
  /// The only array of a stream, apart from the coordinates before it.
  struct DataArray {
    std::string name;
    std::int64_t start = 0;        ///< Of the records after its description.
    std::size_t descriptions = 0;  ///< Those that have passed by then.
  };

  [[nodiscard]] bool promises(Hint hint) const { return (header_.hints & hint) != 0; }

  [[nodiscard]] const Directory& directory() const {
    return scanner_ ? scanner_->directory() : directory_;
  }

  [[nodiscard]] std::int64_t length() const {
    return header_.length != 0 ? header_.length : file_->size();
  }

  void warn(const std::string& name, const std::string& message) {
    std::string text = fmt::format("{}: {}", label_of(file_->name(), name), message);
    if (options_.warn && warned_.insert(text).second) options_.warn(text);
  }

  void read_directory() {
    try {
      const Index index(*file_, length());
      directory_ = index.directory();
      if (const std::optional<Digest> digest = index.digest()) {
        file_->allow_additions([end = length(), digest = *digest](InputFile& file) {
          return has_digest(file, end, digest);
        });
      }
    } catch (const Damage&) {
      Scanner scanner(file_, header_, Scanner::Mode::recover);
      scanner.finish();
      directory_ = scanner.directory();
      warn("",
           "its index is damaged, so its arrays were found without it; convert it to a new file");
    }
  }

  /// Checks all but the elements of the arrays in the directory.
  void check_records() {
    Scanner scanner(file_, header_, Scanner::Mode::check);
    bool is_live = false;
    while (const std::optional<Record> record = scanner.next()) {
      if (record->tag == Tag::array) {
        const auto found = directory_.find(scanner.name());
        is_live = found != directory_.end() && found->second.offset == record->offset;
      }
      if (is_live && (record->tag == Tag::chunk || record->tag == Tag::data)) scanner.leave_body();
    }
    scanner.finish();
    if (scanner.directory() != Index(*file_, length()).directory()) {
      fail_damaged("{}: its index does not agree with its records", file_->name());
    }
  }

  /// Passes a stream's next description of an array, or else finishes it and returns false.
  bool scan_to_array() {
    if (!scanner_) return false;
    while (const std::optional<Record> record = scanner_->next()) {
      if (record->tag != Tag::array && record->tag != Tag::group) continue;
      passed_[record->offset] = scanner_->description();
      if (record->tag == Tag::array) return true;
    }
    scanner_->finish();
    return false;
  }

  /// Whether this is a stream of one data array. The first call reads up to that array's elements.
  bool reach_data_array() {
    if (data_ || options_.list_only || !file_->is_stream() || !passed_.empty()) {
      return data_.has_value();
    }
    bool is_there = false;
    if (promises(leads_with_coordinates)) {
      coordinates_ = file_->keep_start([&] {
        do {
          is_there = scan_to_array();
        } while (is_there && Fields::has(scanner_->description(), Tag::coordinate));
      });
    } else if (promises(holds_one_array)) {
      is_there = scan_to_array();
    }
    if (is_there) data_ = DataArray{scanner_->name(), scanner_->offset(), passed_.size()};
    return is_there;
  }

  /// "" stands for the data array, if the header promises one.
  [[nodiscard]] std::string name_or_data(const std::string& name) const {
    if (!name.empty()) return name;
    if (data_) return data_->name;
    if (!promises(leads_with_coordinates) || directory().empty()) return name;
    const auto place = [](auto& named) { return named.second.is_array ? named.second.offset : 0; };
    return std::ranges::max_element(directory(), {}, place)->first;
  }

  /// A header that had promised otherwise would have let the wrong array through.
  static void finish_stream(Scanner& scanner) {
    const std::string name = scanner.name();
    const std::int64_t offset = scanner.directory().at(name).offset;
    scanner.finish();
    if (scanner.directory().at(name).offset != offset) {
      fail_damaged("{}: a later record replaces it", label_of(scanner.file().name(), name));
    }
  }

  /// Makes a file of what has not passed yet, and learns what that holds.
  void spool_rest(bool with_current = false) {
    if (!file_->is_stream() || scanner_->at_end()) return;
    if (file_->can_spool()) {
      file_->spool();
      scanner_.reset();
      return read_directory();
    }
    kept_from_ = with_current ? directory().at(scanner_->name()).offset : scanner_->offset();
    file_->spool_rest();
    while (scan_to_array()) {
    }
  }

  template <class Decode>
  auto decoded(const std::string& name, const Entry& entry, Decode decode,
               std::vector<Unsupported>* unread = nullptr) {
    const std::string label = label_of(file_->name(), name);
    std::optional<std::string_view> body;
    if (const auto passed = passed_.find(entry.offset); passed != passed_.end()) {
      body = passed->second;
    } else if (const std::optional<Record> record = find_record(*file_, entry.offset, length());
               record && record->tag == (entry.is_array ? Tag::array : Tag::group)) {
      body = read_body(*file_, *record);
    }
    if (!body) fail_damaged("{}: its description, at byte {}, is damaged", label, entry.offset);
    try {
      auto result = decode(*body, [&](const std::string& attribute, const Error& cause) {
        warn(name,
             fmt::format("the attribute {} is left out, as it has {}", attribute, cause.what()));
        if (unread != nullptr) unread->push_back({name, attribute});
      });
      if (result.name != name) fail_damaged("it is that of '{}'", result.name);
      return result;
    } catch (const TooNew&) {
      throw;
    } catch (const Error&) {
      rethrow_in(label + ": cannot read its description");
    }
  }

  Description describe(const std::string& name, const Entry& entry) {
    try {
      return decoded(name, entry, decode_array);
    } catch (const TooNew& cause) {
      fail("{}: it has {}; upgrade nxa", label_of(file_->name(), name), cause.what());
    }
  }

  bool is_readable(const std::string& array) {
    try {
      decoded(array, directory().at(array), decode_array);
      return true;
    } catch (const TooNew&) {
      return false;
    }
  }

  void add_to(Contents& contents, AttributeShelf& shelf, const std::string& name,
              const Entry& entry) {
    std::vector<Unsupported>* unread = &contents.unread_attributes;
    try {
      if (entry.is_array) {
        contents.arrays.push_back(info_of(decoded(name, entry, decode_array, unread), entry));
        shelf.shelve_large(contents.arrays.back().attributes);
      } else {
        contents.groups.push_back(decoded(name, entry, decode_group, unread));
        shelf.shelve_large(contents.groups.back().attributes);
      }
    } catch (const TooNew& cause) {
      contents.unsupported.push_back({name, cause.what(), entry.is_array});
    }
  }

  /// The array whose description has just passed.
  OpenArray open_arriving(std::function<void()> finish) {
    has_arrived_ = true;
    const std::string name = scanner_->name();
    const Description array = describe(name, directory().at(name));
    if (!can_stream(array)) {
      spool_rest(/*with_current=*/true);
      return open_stored(name, directory().at(name));
    }
    return opened_as(
        info_of(array, directory().at(name)),
        stream_source(scanner_, array, label_of(file_->name(), name), std::move(finish)));
  }

  OpenArray open_stored(const std::string& name, const Entry& entry) {
    const std::string label = label_of(file_->name(), name);
    const bool is_kept =
        coordinates_ && data_ && name != data_->name && entry.offset < data_->start;
    if (!is_kept && (file_->is_stream() || entry.offset < kept_from_)) {
      fail("{}: cannot go back in a stream; save it to a file first", label);
    }
    const std::shared_ptr<InputFile>& file = is_kept ? coordinates_ : file_;
    const std::int64_t end = is_kept ? file->size() : length();
    Description array = describe(name, entry);
    const std::optional<Record> table = find_record(*file, entry.table, end);
    if (!table) fail_damaged("{}: the record at byte {} is damaged", label, entry.table);
    ArrayInfo info = info_of(array, entry);
    array.attributes.clear();  // They may be large, and many sources open at once.
    return opened_as(std::move(info), array.chunks ? chunk_source(file, array, label, entry, *table)
                                                   : plain_source(file, array, label, *table, end));
  }

  std::shared_ptr<InputFile> file_;
  bool has_arrived_ =
      false;  // Looking for another array would then pass over the one that is open.
  ReadOptions options_;
  FileHeader header_;
  Directory directory_;
  std::set<std::string> warned_;

  // For a stream, also once its rest is spooled.
  std::shared_ptr<Scanner> scanner_;
  std::map<std::int64_t, std::string> passed_;  // The descriptions, by their offsets.
  std::int64_t kept_from_ = 0;
  std::optional<DataArray> data_;
  std::shared_ptr<InputFile> coordinates_;  // A copy of all that came before its elements.
  bool listed_ahead_ = false;               // Whether list() told of it, so that finish() follows.
};

}  // namespace

std::unique_ptr<Reader> open_reader(const std::shared_ptr<InputFile>& file,
                                    const ReadOptions& options) {
  return std::make_unique<NativeReader>(file, options);
}

}  // namespace nxa::native
