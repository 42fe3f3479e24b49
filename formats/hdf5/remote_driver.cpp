#include "formats/hdf5/remote_driver.hpp"

#if __has_include(<H5FDdevelop.h>)
#include <H5FDdevelop.h>
#endif

#include <algorithm>
#include <exception>
#include <limits>
#include <utility>

namespace nxa::hdf5 {
namespace {

constexpr const char* remote_name = "a remote file";

thread_local InputFile* being_opened = nullptr;
thread_local std::exception_ptr hidden_failure;
thread_local const void* deferred_to = nullptr;
thread_local std::optional<std::int64_t> deferred_offset;

struct RemoteFile : H5FD_t {
  InputFile* input = nullptr;
  haddr_t end_of_addresses = 0;

  static const RemoteFile& of(const H5FD_t* file) { return *static_cast<const RemoteFile*>(file); }
};

herr_t read_remote(H5FD_t* file, H5FD_mem_t /*kind*/, hid_t /*transfer*/, haddr_t address,
                   std::size_t size, void* to) try {
  InputFile& input = *RemoteFile::of(file).input;
  const auto offset = static_cast<std::int64_t>(std::min<haddr_t>(address, input.size()));
  if (to == deferred_to) {
    deferred_offset = offset;
    return 0;
  }
  // As the library's own drivers do, it gives zeros past the end.
  const std::span bytes(static_cast<std::byte*>(to), size);
  const std::size_t inside = std::min<std::size_t>(size, input.size() - offset);
  input.read(offset, bytes.first(inside));
  std::ranges::fill(bytes.subspan(inside), std::byte{0});
  return 0;
} catch (...) {
  hidden_failure = std::current_exception();
  return -1;
}

H5FD_class_t remote_class() {
  H5FD_class_t driver{};
#if H5_VERSION_GE(1, 13, 2)
  driver.version = H5FD_CLASS_VERSION;
  driver.value = 511;  // Of those that are set aside for private use.
#endif
  driver.name = "nxa";
  driver.maxaddr = std::numeric_limits<std::int64_t>::max();
  driver.fc_degree = H5F_CLOSE_WEAK;
  driver.open = [](const char* name, unsigned /*flags*/, hid_t /*access*/,
                   haddr_t /*most*/) -> H5FD_t* {
    if (being_opened == nullptr || std::string_view(name) != remote_name) return nullptr;
    return new (std::nothrow) RemoteFile{{}, being_opened};
  };
  driver.close = [](H5FD_t* file) -> herr_t {
    delete &RemoteFile::of(file);
    return 0;
  };
  driver.cmp = [](const H5FD_t* a, const H5FD_t* b) {
    const InputFile* first = RemoteFile::of(a).input;
    const InputFile* second = RemoteFile::of(b).input;
    return first == second ? 0 : std::less()(first, second) ? -1 : 1;
  };
  driver.get_eoa = [](const H5FD_t* file, H5FD_mem_t) {
    return RemoteFile::of(file).end_of_addresses;
  };
  driver.set_eoa = [](H5FD_t* file, H5FD_mem_t, haddr_t end) -> herr_t {
    static_cast<RemoteFile*>(file)->end_of_addresses = end;
    return 0;
  };
  driver.get_eof = [](const H5FD_t* file, H5FD_mem_t) {
    return haddr_t(RemoteFile::of(file).input->size());
  };
  driver.read = read_remote;
  driver.write = [](H5FD_t*, H5FD_mem_t, hid_t, haddr_t, std::size_t, const void*) -> herr_t {
    return -1;
  };
  return driver;
}

}  // namespace

hid_t open_remote(InputFile& input, hid_t access) {
  static const H5FD_class_t driver = remote_class();
  static const hid_t registered = check(H5FDregister(&driver));
  check(H5Pset_driver(access, registered, nullptr));
  being_opened = &input;
  const hid_t file = H5Fopen(remote_name, H5F_ACC_RDONLY, access);
  being_opened = nullptr;
  return check(file);
}

DeferredRead::DeferredRead(const void* to) {
  deferred_to = to;
  deferred_offset.reset();
}

DeferredRead::~DeferredRead() { deferred_to = nullptr; }

std::optional<std::int64_t> DeferredRead::offset() { return deferred_offset; }

void rethrow_remote_failure() {
  if (hidden_failure) std::rethrow_exception(std::exchange(hidden_failure, nullptr));
}

}  // namespace nxa::hdf5
