#include "base/shared_library.hpp"

#include <dlfcn.h>

#include <utility>

#include "base/fail.hpp"

namespace nxa {

SharedLibrary::SharedLibrary(std::string name)
    : name_(std::move(name)), handle_(dlopen(name_.c_str(), RTLD_LAZY | RTLD_LOCAL)) {
  if (handle_ == nullptr) fail("{}", dlerror());
}

void* SharedLibrary::symbol(const char* name) const {
  void* address = dlsym(handle_, name);
  if (address == nullptr) fail("{} is too old: it lacks {}", name_, name);
  return address;
}

}  // namespace nxa
