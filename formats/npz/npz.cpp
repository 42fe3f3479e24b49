#include "formats/npz/npz.hpp"

#include "base/names.hpp"
#include "formats/zip/records.hpp"

namespace nxa {

std::string_view npz::without_suffix(std::string_view member) {
  constexpr std::string_view suffix = ".npy";
  if (member.ends_with(suffix)) member.remove_suffix(suffix.size());
  return member;
}

std::string npz::array_name(std::string_view member) { return clean_name(without_suffix(member)); }

const Format npz_format{
    .name = "npz",
    .suffixes = {".npz"},
    .has_names = true,
    .has_text = true,
    .codecs = {Compression::Codec::gzip},
    .probe = zip::is_archive,
    .open = npz::open_reader,
    .create = npz::create_writer,
    .sink_traits = npz::sink_traits,
    .twin = npz::make_twin,
};

}  // namespace nxa
