#pragma once

#include <dlfcn.h>

#include <initializer_list>
#include <string>

#include <statigrad/support/error.hpp>

// Drivers are loaded when they are first needed, so a program starts on a machine that has none.
namespace statigrad::detail::gpu {

/// It is never unloaded, since drivers leave threads and exit handlers behind.
class SharedLibrary {
 public:
  /// Loads the first of these files that can be loaded, or throws. It skips a null.
  SharedLibrary(std::initializer_list<const char*> files) {
    std::string reasons;
    for (const char* file : files) {
      if (file == nullptr) continue;
      handle_ = ::dlopen(file, RTLD_NOW | RTLD_LOCAL);
      file_ = file;
      if (handle_ != nullptr) return;
      append_all(reasons, {reasons.empty() ? "" : "; ", ::dlerror()});
    }
    fail(reasons);
  }

  [[nodiscard]] void* find(const char* name) const {
    void* symbol = ::dlsym(handle_, name);
    if (symbol == nullptr) fail(file_, " is too old: it lacks ", name);
    return symbol;
  }

 private:
  void* handle_ = nullptr;
  const char* file_ = "";
};

template <class Signature>
struct Function;

/// A function of such a library.
template <class Result, class... Parameter>
struct Function<Result(Parameter...)> {
  const char* name;
  Result (*address)(Parameter...);

  Function(const SharedLibrary& library, const char* symbol)
      : name(symbol), address(reinterpret_cast<Result (*)(Parameter...)>(library.find(symbol))) {}

  Result operator()(Parameter... arguments) const { return address(arguments...); }
};

}  // namespace statigrad::detail::gpu
