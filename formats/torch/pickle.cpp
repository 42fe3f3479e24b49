#include "formats/torch/pickle.hpp"

#include <algorithm>
#include <charconv>
#include <optional>
#include <utility>

#include "base/fail.hpp"
#include "base/text.hpp"

namespace nxa::torch {
namespace {

constexpr std::int64_t max_objects = 20'000'000;
constexpr std::int64_t max_instructions = 100'000'000;
constexpr std::int64_t longest_word = 1 << 10;  // Also the limit of a global, and of an integer.

/// Python's names for them, in lower case.
enum class Op : unsigned char {
  mark = '(',
  stop = '.',
  pop = '0',
  pop_mark = '1',
  dup = '2',
  int_line = 'I',
  long_line = 'L',
  binint = 'J',
  binint1 = 'K',
  binint2 = 'M',
  binfloat = 'G',
  none = 'N',
  binpersid = 'Q',
  reduce = 'R',
  binstring = 'T',
  short_binstring = 'U',
  binunicode = 'X',
  binbytes = 'B',
  short_binbytes = 'C',
  append = 'a',
  build = 'b',
  global = 'c',
  dict = 'd',
  appends = 'e',
  binget = 'h',
  inst = 'i',
  long_binget = 'j',
  list = 'l',
  obj = 'o',
  binput = 'q',
  long_binput = 'r',
  setitem = 's',
  tuple = 't',
  setitems = 'u',
  empty_dict = '}',
  empty_list = ']',
  empty_tuple = ')',
  proto = 0x80,
  newobj,
  ext1,
  ext2,
  ext4,
  tuple1,
  tuple2,
  tuple3,
  newtrue,
  newfalse,
  long1,
  long4,
  short_binunicode,
  binunicode8,
  binbytes8,
  empty_set,
  additems,
  frozenset,
  newobj_ex,
  stack_global,
  memoize,
  frame,
  bytearray8,
  next_buffer,
  readonly_buffer,
};

/// Of a little-endian integer in two's complement.
std::string digits_of(std::string_view stored) {
  std::vector<unsigned char> size(stored.rbegin(), stored.rend());
  const bool is_negative = size[0] >= 0x80;
  if (is_negative) {
    for (unsigned char& byte : size) byte = ~byte;
    for (auto byte = size.rbegin(); byte != size.rend() && ++*byte == 0;) ++byte;
  }
  std::string digits;
  do {
    int rest = 0;
    for (unsigned char& byte : size) {
      rest = rest << 8 | byte;
      byte = rest / 10;
      rest %= 10;
    }
    digits += char('0' + rest);
  } while (std::ranges::count(size, 0) < std::ssize(size));
  if (is_negative) digits += '-';
  return {digits.rbegin(), digits.rend()};
}

std::string usual_name(std::string name) {
  constexpr std::pair<std::string_view, std::string_view> renamed[] = {
      {"__builtin__.", "builtins."}, {"copy_reg.", "copyreg."}, {"numpy._core.", "numpy.core."}};
  for (const auto& [other, usual] : renamed) {
    if (name.starts_with(other)) name.replace(0, other.size(), usual);
  }
  return name;
}

class Unpickler {
 public:
  Unpickler(ByteCursor& cursor, std::deque<Object>& objects) : cursor_(cursor), objects_(objects) {}

  Value run() {
    for (; instructions_ < max_instructions; ++instructions_) {
      const auto op = cursor_.number<Op>();
      if (op == Op::stop) return pop();
      step(op);
    }
    fail_past("instructions", max_instructions);
  }

 private:
  using enum Object::Kind;

  void step(Op op) {
    switch (op) {
      case Op::proto: return check_protocol();
      case Op::frame: return cursor_.skip(8);
      case Op::readonly_buffer: return;
      case Op::mark: return marks_.push_back(stack_.size());
      case Op::pop: return drop();
      case Op::pop_mark: return stack_.resize(pop_mark());
      case Op::dup: return push(top());

      case Op::none: return push({});
      case Op::newtrue: return push(true);
      case Op::newfalse: return push(false);
      case Op::binint: return push(integer<std::int32_t>());
      case Op::binint1: return push(integer<std::uint8_t>());
      case Op::binint2: return push(integer<std::uint16_t>());
      case Op::long1: return push(long_of(integer<std::uint8_t>()));
      case Op::long4: return push(long_of(integer<std::uint32_t>()));
      case Op::int_line:
      case Op::long_line: return push(spelled_integer());
      case Op::binfloat: return push(cursor_.number<double>(/*big_endian=*/true));

      case Op::short_binunicode: return push_string(text, integer<std::uint8_t>());
      case Op::binunicode: return push_string(text, integer<std::uint32_t>());
      case Op::binunicode8: return push_string(text, integer<std::int64_t>());
      case Op::short_binstring: return push_string(old_string, integer<std::uint8_t>());
      case Op::binstring: return push_string(old_string, integer<std::uint32_t>());
      case Op::short_binbytes: return push_string(bytes, integer<std::uint8_t>());
      case Op::binbytes: return push_string(bytes, integer<std::uint32_t>());
      case Op::binbytes8:
      case Op::bytearray8: return push_string(bytes, integer<std::int64_t>());

      case Op::empty_tuple:
      case Op::empty_list:
      case Op::empty_set: return push(make({sequence}));
      case Op::empty_dict: return push(make({dict, /*has_pairs=*/true}));
      case Op::tuple1: return push(sequence_from(last(1)));
      case Op::tuple2: return push(sequence_from(last(2)));
      case Op::tuple3: return push(sequence_from(last(3)));
      case Op::tuple:
      case Op::list:
      case Op::frozenset: return push(sequence_from(pop_mark()));
      case Op::dict: return push_dict();
      case Op::append: return add(last(1), /*pairs=*/false);
      case Op::appends:
      case Op::additems: return add(pop_mark(), /*pairs=*/false);
      case Op::setitem: return add(last(2), /*pairs=*/true);
      case Op::setitems: return add(pop_mark(), /*pairs=*/true);

      case Op::memoize: return remember(std::ssize(memo_));
      case Op::binput: return remember(integer<std::uint8_t>());
      case Op::long_binput: return remember(integer<std::uint32_t>());
      case Op::binget: return recall(integer<std::uint8_t>());
      case Op::long_binget: return recall(integer<std::uint32_t>());

      case Op::global: return push(spelled_global());
      case Op::stack_global: return push_stacked_global();
      case Op::ext1: return push(registered(integer<std::uint8_t>()));
      case Op::ext2: return push(registered(integer<std::uint16_t>()));
      case Op::ext4: return push(registered(integer<std::int32_t>()));
      case Op::reduce:
      case Op::newobj: return push_call(last(2));
      case Op::newobj_ex: return push_call_with_keywords();
      case Op::inst: return push_old_instance(spelled_global());
      case Op::obj: return push_old_instance(std::nullopt);
      case Op::build: return build();
      case Op::binpersid: return push_persistent();
      default: refuse(fmt::format("the instruction {:#04x}, which nxa does not read", int(op)));
    }
  }

  [[noreturn]] void refuse(std::string_view what) const {
    fail_damaged("{}: its pickle is damaged: before byte {} it has {}", cursor_.name(),
                 cursor_.position(), what);
  }

  [[noreturn]] void fail_past(std::string_view what, std::int64_t limit) const {
    fail("{}: its pickle passes the limit of {} {}", cursor_.name(), grouped(limit), what);
  }

  void check_protocol() {
    const std::int64_t protocol = integer<std::uint8_t>();
    if (protocol <= 5) return;
    fail("{}: its pickle has the protocol {}, and nxa reads up to 5", cursor_.name(), protocol);
  }

  // The stack. What lies under the last mark is out of reach.

  void push(Value value) { stack_.push_back(value); }
  [[nodiscard]] std::size_t floor() const { return marks_.empty() ? 0 : marks_.back(); }

  /// Where the last `count` values start.
  [[nodiscard]] std::size_t last(std::size_t count) const {
    if (stack_.size() - floor() < count) refuse("too few values");
    return stack_.size() - count;
  }

  [[nodiscard]] Value top() const { return stack_[last(1)]; }

  Value pop() {
    const Value value = top();
    stack_.pop_back();
    return value;
  }

  void drop() { stack_.size() == floor() ? void(pop_mark()) : void(pop()); }

  std::size_t pop_mark() {
    if (marks_.empty()) refuse("no mark");
    const std::size_t mark = marks_.back();
    marks_.pop_back();
    return mark;
  }

  void move_items(std::size_t first, Object& to) {
    to.items.insert(to.items.end(), stack_.begin() + std::ptrdiff_t(first), stack_.end());
    stack_.resize(first);
  }

  void remember(std::int64_t number) {
    // Picklers count up from 0 or 1, and remember only objects.
    if (number > 2 * std::ssize(objects_) + 255) refuse("a reference that is out of order");
    if (number >= std::ssize(memo_)) memo_.resize(number + 1);
    memo_[number] = top();
  }

  void recall(std::int64_t number) {
    if (number >= std::ssize(memo_) || !memo_[number]) refuse("a reference to nothing");
    push(*memo_[number]);
  }

  // Numbers and strings.

  template <class Stored>
  [[nodiscard]] std::int64_t integer() {
    return cursor_.number<Stored>();
  }

  [[nodiscard]] Value long_of(std::int64_t length) {
    if (length > longest_word) fail_past("bytes in an integer", longest_word);
    instructions_ += length > 8 ? length * length / 16 : 0;  // What finding its digits costs.
    const std::string_view stored = cursor_.take(length);
    if (length > 8) return make({.kind = big_integer, .text = digits_of(stored)});
    std::uint64_t bits = length > 0 && (stored.back() & 0x80) != 0 ? ~std::uint64_t{0} : 0;
    for (auto byte = stored.rbegin(); byte != stored.rend(); ++byte) {
      bits = bits << 8 | static_cast<unsigned char>(*byte);
    }
    return std::int64_t(bits);
  }

  [[nodiscard]] std::string line() {
    std::string read;
    for (char next = 0; (next = cursor_.number<char>()) != '\n'; read += next) {
      if (std::ssize(read) == longest_word) fail_past("bytes in a name", longest_word);
    }
    return read;
  }

  [[nodiscard]] Value spelled_integer() {
    std::string digits = line();
    if (digits == "00" || digits == "01") return digits == "01";
    if (digits.ends_with('L')) digits.pop_back();
    std::int64_t number = 0;
    const char* end = digits.data() + digits.size();
    const auto [stop, error] = std::from_chars(digits.data(), end, number);
    if (stop == end && error == std::errc()) return number;
    const bool is_padded = digits.starts_with('0') || digits.starts_with("-0");
    if (stop != end || digits.empty() || is_padded) refuse("an integer that is none");
    return make({.kind = big_integer, .text = digits});
  }

  void push_string(Object::Kind kind, std::int64_t length) {
    Object string{.kind = kind, .offset = cursor_.position(), .bytes = length};
    if (length >= 0 && length <= longest_word) {
      string.text = cursor_.take(length);
    } else {
      cursor_.skip(length);
    }
    push(make(std::move(string)));
  }

  // Objects.

  [[nodiscard]] Object* make(Object object) {
    if (std::ssize(objects_) == max_objects) fail_past("objects", max_objects);
    return &objects_.emplace_back(std::move(object));
  }

  [[nodiscard]] Object* sequence_from(std::size_t first) {
    Object* made = make({sequence});
    move_items(first, *made);
    return made;
  }

  void push_dict() {
    const std::size_t first = pop_mark();
    stack_.insert(stack_.begin() + std::ptrdiff_t(first), make({dict, /*has_pairs=*/true}));
    add(first + 1, /*pairs=*/true);
  }

  /// Moves the values from `first` on into the object under them.
  void add(std::size_t first, bool pairs) {
    Object* const* under = first > floor() ? std::get_if<Object*>(&stack_[first - 1]) : nullptr;
    Object* to = under != nullptr ? *under : nullptr;
    if (to != nullptr && to->kind == call && to->added().empty()) to->has_pairs = pairs;
    const bool is_container =
        to != nullptr && (to->kind == sequence || to->kind == dict || to->kind == call);
    if (!is_container || to->has_pairs != pairs) refuse("items that their object does not take");
    if (pairs && (stack_.size() - first) % 2 != 0) refuse("a key without a value");
    move_items(first, *to);
  }

  [[nodiscard]] Value named(std::string_view module, std::string_view name) {
    return make({.kind = global, .text = usual_name(fmt::format("{}.{}", module, name))});
  }

  [[nodiscard]] Value spelled_global() {
    const std::string module = line();
    return named(module, line());
  }

  [[nodiscard]] Value registered(std::int64_t code) {
    return named("copyreg", std::to_string(code));
  }

  void push_stacked_global() {
    const std::string_view name = word_in(pop());
    const std::string_view module = word_in(pop());
    if (name.empty() || module.empty()) refuse("a global without a name");
    // Its parts may be references, so a few bytes could make a long name many times.
    instructions_ += std::ssize(module) + std::ssize(name);
    push(named(module, name));
  }

  /// Of the callee at `first`, with the arguments after it.
  void push_call(std::size_t first) {
    Object* made = make({call});
    push({});  // Its state.
    move_items(first, *made);
    push(made);
  }

  /// The keywords become one more argument.
  void push_call_with_keywords() {
    const Object* keywords = object_in(top(), dict);
    if (keywords != nullptr && keywords->items.empty()) {
      stack_.pop_back();
    } else {
      push(sequence_from(last(2)));
    }
    push_call(last(2));
  }

  /// Without `callee`, that is the first value after the mark.
  void push_old_instance(std::optional<Value> callee) {
    const std::size_t first = pop_mark();
    if (callee) stack_.insert(stack_.begin() + std::ptrdiff_t(first), *callee);
    if (first == stack_.size()) refuse("an instance without a class");
    push(sequence_from(first + 1));
    push_call(first);
  }

  void build() {
    const Value state = pop();
    if (object_in(top(), call) == nullptr) refuse("a state for what is no instance");
    std::get<Object*>(top())->items[2] = state;
  }

  void push_persistent() {
    constexpr std::size_t most_parts = 8;
    const Values parts = sequence_in(pop());
    if (parts.empty() || parts.size() > most_parts) refuse("a reference that is not PyTorch's");
    push(make({.kind = persistent, .items = {parts.begin(), parts.end()}}));
  }

  ByteCursor& cursor_;
  std::deque<Object>& objects_;
  std::vector<Value> stack_;
  std::vector<std::size_t> marks_;
  std::vector<std::optional<Value>> memo_;
  std::int64_t instructions_ = 0;
};

}  // namespace

Values Object::arguments() const { return sequence_in(items[1]); }

Pickle::Pickle(std::shared_ptr<ByteSource> source, std::int64_t start, std::int64_t end,
               std::string name)
    : source_(std::move(source)), name_(std::move(name)), start_(start) {
  ByteCursor cursor(*source_, start, end, name_);
  root_ = Unpickler(cursor, objects_).run();
  end_ = cursor.position();
}

std::string Pickle::text_of(const Object& string) const {
  if (string.bytes <= longest_word) return string.text;
  std::string text(string.bytes, '\0');
  source_->read(string.offset, std::as_writable_bytes(std::span(text)));
  return text;
}

const Object* object_in(const Value& value) {
  const auto* object = std::get_if<Object*>(&value);
  return object != nullptr ? *object : nullptr;
}

const Object* object_in(const Value& value, Object::Kind kind) {
  const Object* object = object_in(value);
  return object != nullptr && object->kind == kind ? object : nullptr;
}

const Object* string_in(const Value& value) {
  const Object* text = object_in(value, Object::Kind::text);
  return text != nullptr ? text : object_in(value, Object::Kind::old_string);
}

std::string_view word_in(const Value& value) {
  const Object* string = string_in(value);
  return string != nullptr ? std::string_view(string->text) : "";
}

std::string_view global_in(const Value& value) {
  // The older form keeps the source of a module's class with it: ("module", class, file, source).
  const Object* kept = object_in(value, Object::Kind::persistent);
  const bool is_class = kept != nullptr && word_in(kept->items[0]) == "module";
  const Object* global =
      object_in(is_class ? item_of(kept->items, 1) : value, Object::Kind::global);
  return global != nullptr ? std::string_view(global->text) : "";
}

std::string_view class_of(const Value& value) {
  const Object* call = object_in(value, Object::Kind::call);
  if (call == nullptr) return "";
  const std::string_view callee = global_in(call->callee());
  const bool makes_instance = callee == "copyreg._reconstructor" || callee == "copyreg.__newobj__";
  return makes_instance ? global_in(item_of(call->arguments(), 0)) : callee;
}

Values sequence_in(const Value& value) {
  const Object* sequence = object_in(value, Object::Kind::sequence);
  return sequence != nullptr ? Values(sequence->items) : Values();
}

Value item_of(Values values, std::size_t index) {
  return index < values.size() ? values[index] : Value();
}

Value entry_of(const Value& dict, std::string_view key) {
  const Object* object = object_in(dict, Object::Kind::dict);
  for (std::size_t i = 0; object != nullptr && i < object->items.size(); i += 2) {
    if (word_in(object->items[i]) == key) return object->items[i + 1];
  }
  return {};
}

}  // namespace nxa::torch
