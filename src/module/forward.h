// All of the extension's SQL names the main library. For each SQL function of another library, the
// Makefile puts a stand-in into the main one, which loads that library at the first call. So
// CREATE EXTENSION and pg_upgrade need no library but the main one.
#pragma once

#include "support/libraries.h"

#define FORWARD(library, name)                                                            \
  SQL_FUNCTION(name) {                                                                    \
    static void* function = nullptr;                                                      \
    if (function == nullptr) function = snowflake::require_from_library(#library, #name); \
    return reinterpret_cast<PGFunction>(function)(fcinfo);                                \
  }
