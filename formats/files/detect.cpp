#include "formats/files/detect.hpp"

#include <algorithm>
#include <cctype>

#include "base/fail.hpp"
#include "formats/csv/csv.hpp"
#include "formats/files/formats.hpp"
#include "formats/zarr/zarr.hpp"

namespace nxa {
namespace {

using namespace std::string_view_literals;

/// A kind of file that is recognised, but not read.
struct Foreign {
  std::vector<std::string_view> starts;
  std::string_view what;
  std::string_view advice;
};

void refuse_foreign(const InputFile& file, std::string_view head) {
  constexpr std::string_view pipe_it = "decompress it, or pipe it in";
  const Foreign kinds[] = {
      {{"\x0e\x03\x13\x01"}, "an HDF4 file", "convert it with h4toh5"},
      {{"\x80\2", "\x80\3", "\x80\4", "\x80\5"}, "a Python pickle", "save it with numpy.save"},
      {{"version https://git-lfs"}, "a Git LFS pointer", "fetch the data with `git lfs pull`"},
      {{"\x1f\x8b\x08", "\x28\xb5\x2f\xfd"}, "compressed twice", "decompress it once"},
      {{"\3757zXZ\0"sv}, "xz data", pipe_it},
      {{"BZh"}, "bzip2 data", pipe_it},
      {{"<!DOCTYPE html", "<!doctype html", "<html"}, "a web page", "a download may have failed"},
  };
  for (const Foreign& kind : kinds) {
    for (const std::string_view start : kind.starts) {
      if (!head.starts_with(start)) continue;
      fail("{}: it is {}, which nxa does not read; {}", file.name(), kind.what, kind.advice);
    }
  }
}

bool is_text_with_digits(std::string_view head) {
  const auto is_control = [](unsigned char c) { return c < ' ' && std::isspace(c) == 0; };
  return std::ranges::none_of(head, is_control) && head.find_first_of("0123456789") != head.npos;
}

}  // namespace

const Format& detect_format(InputFile& file, bool may_be_raw) {
  // A model's weights may lie at any depth, and so among a store's other files. And any zip
  // archive passes for npz.
  if (zarr_format.probe(file)) return zarr_format;
  for (const Format* format : all_formats()) {
    if (format->probe != nullptr && format->probe(file)) return *format;
  }
  if (file.is_folder()) fail("{}: it is a folder; name a file in it", file.name());
  const std::string head = file.peek(0, 4096);
  if (head.empty()) fail_damaged("{}: it is empty", file.name());
  refuse_foreign(file, head);
  if (const Format* format = format_of_input_suffix(file.path().native())) return *format;
  if (!may_be_raw && is_text_with_digits(head)) return csv_format;
  fail("{}: its content is of no known format; give {} raw or {} csv if it is one of those",
       file.name(), Setting::input_format, Setting::input_format);
}

}  // namespace nxa
