// Loading our other libraries, which lie in the same folder as the main one.
#pragma once

#include "support/problem.h"

namespace snowflake {

struct Lookup {
  void* symbol;
  const char* failure;  // set if symbol is null
};

// Raises no error, and so the postmaster can call it while it reads its configuration.
Lookup find_in_library(const char* library, const char* symbol);

void* require_from_library(const char* library, const char* symbol);

}  // namespace snowflake
