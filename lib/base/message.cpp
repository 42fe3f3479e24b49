#include "base/message.hpp"

#include <algorithm>

namespace nxa {
namespace {

/// The message that this thread is composing. fmt has no other way from a formatter to its caller.
class Composition {
 public:
  Composition() { current = this; }
  Composition(const Composition&) = delete;
  ~Composition() { current = nullptr; }

  fmt::appender end() { return fmt::appender(text_); }

  void add(Setting setting) {
    end_text();
    parts_.emplace_back(setting);
  }

  Message finish() {
    end_text();
    return Message(std::move(parts_));
  }

  static inline thread_local Composition* current = nullptr;

 private:
  void end_text() {
    parts_.emplace_back(fmt::to_string(text_));
    text_.clear();
  }

  fmt::memory_buffer text_;
  std::vector<Message::Part> parts_;
};

}  // namespace

std::string_view library_spelling(Setting setting) {
  switch (setting) {
    case Setting::allow_external: return "`allow_external`";
    case Setting::allow_loss: return "`allow_loss`";
    case Setting::attributes: return "`attributes`";
    case Setting::cat: return "`cat`";
    case Setting::chunks: return "`chunks`";
    case Setting::compression: return "`compression`";
    case Setting::dtype: return "`dtype`";
    case Setting::endian: return "`big_endian`";
    case Setting::except: return "`except`";
    case Setting::exclude: return "`exclude`";
    case Setting::in_place: return "`in_place`";
    case Setting::include: return "`include`";
    case Setting::input_format: return "`format`";
    case Setting::keep_layout: return "`keep_layout`";
    case Setting::kind: return "`kind`";
    case Setting::name: return "`name`";
    case Setting::named_array: return "`names`";
    case Setting::order: return "`fortran_order`";
    case Setting::output: return "`output`";
    case Setting::output_format: return "`format`";
    case Setting::overwrite: return "`overwrite`";
    case Setting::pack: return "`pack`";
    case Setting::raw: return "`raw`";
    case Setting::shape: return "`shape`";
    case Setting::shard_size: return "`shard_size`";
    case Setting::shards: return "`shards`";
    case Setting::skip: return "`skip`";
    case Setting::skip_rows: return "`skip_rows`";
    case Setting::stack: return "`stack`";
    case Setting::unpack: return "`unpack`";
    case Setting::where: return "`where`";
    case Setting::zarr_format: return "`zarr_format`";
  }
  return "";
}

std::vector<Setting> Message::settings() const {
  std::vector<Setting> settings;
  for (const Part& part : parts_) {
    if (const auto* setting = std::get_if<Setting>(&part)) settings.push_back(*setting);
  }
  return settings;
}

std::string Message::text(Spelling spelling) const {
  std::string text;
  for (const Part& part : parts_) {
    const auto* setting = std::get_if<Setting>(&part);
    text += setting != nullptr ? spelling(*setting) : std::get<std::string>(part);
  }
  return text;
}

Warn warn_of(const Options& options) {
  return [hear = options.on_warning, spelling = options.spelling](const Message& message) {
    if (hear) hear(message.text(spelling));
  };
}

Message compose_from(fmt::string_view format, fmt::format_args args) {
  Composition composition;
  fmt::vformat_to(composition.end(), format, args);
  return composition.finish();
}

Message without_start(const Message& message, std::string_view start) {
  std::vector<Message::Part> parts = message.parts();
  std::string* first = parts.empty() ? nullptr : std::get_if<std::string>(parts.data());
  if (first != nullptr && first->starts_with(start)) first->erase(0, start.size());
  return Message(std::move(parts));
}

}  // namespace nxa

fmt::format_context::iterator fmt::formatter<nxa::Setting>::format(nxa::Setting setting,
                                                                   format_context& context) {
  nxa::Composition* composition = nxa::Composition::current;
  if (composition == nullptr)
    return fmt::format_to(context.out(), "{}", nxa::library_spelling(setting));
  composition->add(setting);
  return context.out();
}

fmt::format_context::iterator fmt::formatter<nxa::Message>::format(const nxa::Message& message,
                                                                   format_context& context) {
  for (const nxa::Message::Part& part : message.parts()) {
    std::visit([&](const auto& value) { fmt::format_to(context.out(), "{}", value); }, part);
  }
  return context.out();
}
