#include "formats/hdf5/strings.hpp"

#include <cstring>
#include <utility>
#include <vector>

#include "formats/elements/strings.hpp"
#include "kernels/unaligned.hpp"

namespace nxa::hdf5 {
namespace {

/// The order of its writes is that of the strings in the file's heap.
class StringSink final : public Sink {
 public:
  StringSink(Id dataset, const Dims& chunk, std::string context)
      : Sink({.chunks = chunk, .sequential = true}),
        dataset_(std::move(dataset)),
        type_(H5Dget_type(dataset_)),
        text_(StringType(type_).text()),
        context_(std::move(context)) {
    text_.is_bytes = true;
  }

  void write(const Box& box, const Block& values, const WaitForTurn& wait_for_turn) override {
    std::string padded;
    std::vector<const char*> pointers;
    wait_for_turn();
    locked(context_, [&] {
      for (std::int64_t i = 0, count = values.size(); i < count; ++i) {
        const std::string_view string =
            text_.lexicon->at(load_unaligned<std::int64_t>(values.data, i));
        if (text_.width > 0) {
          append_padded(padded, string, text_);
        } else if (string.find('\0') == string.npos) {
          pointers.push_back(&*string.begin());
        } else {
          throw Obstacle("a string holds a NUL, at which HDF5 would end it");
        }
      }
      const Id in_file(H5Dget_space(dataset_));
      select_box(in_file, box.start, box.count);
      check(H5Dwrite(dataset_, type_, make_space(box.count), in_file, H5P_DEFAULT,
                     text_.width > 0 ? static_cast<const void*>(padded.data())
                                     : static_cast<const void*>(pointers.data())));
    });
  }

 private:
  Id dataset_;
  Id type_;
  Text text_;
  std::string context_;
};

}  // namespace

StringType::StringType(hid_t type) : padding_(H5Tget_strpad(type)) {
  if (check(H5Tis_variable_str(type)) > 0) return;
  text_.is_bytes = H5Tget_cset(type) != H5T_CSET_UTF8;
  text_.width = std::int64_t(H5Tget_size(type));
}

void StringType::take(std::span<const std::byte> strings, std::byte* numbers) const {
  for (; !strings.empty(); strings = strings.subspan(bytes())) {
    std::string_view string(reinterpret_cast<const char*>(strings.data()), bytes());
    std::unique_ptr<char, decltype(&H5free_memory)> allocated(nullptr, H5free_memory);
    if (is_variable()) {
      allocated.reset(load_unaligned<char*>(strings.data()));
      string = allocated ? allocated.get() : "";
    } else if (padding_ == H5T_STR_NULLTERM) {
      string = string.substr(0, string.find('\0'));
    } else {
      const std::string_view pads("\0 ", padding_ == H5T_STR_SPACEPAD ? 2 : 1);
      string = string.substr(0, string.find_last_not_of(pads) + 1);
    }
    const std::int64_t number = text_.lexicon->number_of(string);
    std::memcpy(numbers, &number, sizeof number);
    numbers += sizeof number;
  }
}

Id type_of(const Text& text, Flavour flavour) {
  Id type(H5Tcopy(H5T_C_S1));
  if (text.is_fixed_bytes() && flavour != Flavour::netcdf) {
    check(H5Tset_size(type, text.width));
    check(H5Tset_strpad(type, H5T_STR_NULLPAD));
  } else if (!text.is_characters()) {
    check(H5Tset_size(type, H5T_VARIABLE));
    check(H5Tset_cset(type, H5T_CSET_UTF8));
  }
  return type;
}

std::unique_ptr<Sink> string_sink(const Id& dataset, const Dims& chunk, std::string context) {
  return std::make_unique<StringSink>(dataset, chunk, std::move(context));
}

}  // namespace nxa::hdf5
