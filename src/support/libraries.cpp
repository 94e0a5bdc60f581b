#include "support/libraries.h"

#include <dlfcn.h>

namespace snowflake {
namespace {

// The server may have found this library through dynamic_library_path, so $libdir would not do.
const char* path_of(const char* library) {
  Dl_info own{};
  dladdr(reinterpret_cast<void*>(path_of), &own);
  const std::string_view path = own.dli_fname;
  return psprintf("%.*s%s%s", static_cast<int>(path.rfind('/') + 1), path.data(), library,
                  strrchr(own.dli_fname, '.'));
}

}  // namespace

Lookup find_in_library(const char* library, const char* symbol) {
  void* handle = dlopen(path_of(library), RTLD_NOW | RTLD_LOCAL);
  const auto* version =
      static_cast<const int*>(handle ? dlsym(handle, "snowflake_interface_version") : nullptr);
  if (version == nullptr) return {nullptr, pstrdup(dlerror())};
  if (*version != kInterfaceVersion) {
    dlclose(handle);
    return {nullptr, "it is from another release than the library \"snowflake\" that is loaded"};
  }
  void* address = dlsym(handle, symbol);
  return {address, address != nullptr ? nullptr : pstrdup(dlerror())};
}

void* require_from_library(const char* library, const char* symbol) {
  const Lookup found = find_in_library(library, symbol);
  if (found.symbol != nullptr) return found.symbol;
  fail(
      {ERRCODE_UNDEFINED_FILE,
       psprintf("could not load library \"%s\": %s", library, found.failure),
       "Install all the libraries of the extension \"snowflake\". After a package upgrade, connect "
       "again, or restart the server if the library is preloaded."});
}

}  // namespace snowflake
