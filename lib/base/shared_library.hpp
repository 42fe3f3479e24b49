#pragma once

#include <string>
#include <type_traits>

namespace nxa {

/// A library that is loaded at run time, and stays loaded.
class SharedLibrary {
 public:
  /// Throws Error, with the loader's reason, if it cannot be loaded.
  explicit SharedLibrary(std::string name);

  /// Throws Error if the library lacks it.
  template <class Function>
  [[nodiscard]] Function* function(const char* name) const {
    return reinterpret_cast<Function*>(symbol(name));
  }

 private:
  [[nodiscard]] void* symbol(const char* name) const;

  std::string name_;
  void* handle_;
};

}  // namespace nxa

/// In a struct with a SharedLibrary `library`, declares a member that points to its function.
#define NXA_LOADED_FUNCTION(name, ...) \
  std::add_pointer_t<__VA_ARGS__> name = library.function<__VA_ARGS__>(#name);
