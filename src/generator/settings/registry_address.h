// Keeps passwords out of snowflake.registry, which many roles can read.
#pragma once

#include "support/problem.h"

namespace snowflake {

// What takes the place of an address that must not be shown.
inline constexpr const char* kHasPassword = "*";
inline constexpr const char* kMalformed = "?";

// One of those, or null if the address is harmless. It is in the library snowflake_leases.
extern "C" EXPORTED const char* snowflake_blot_for(const char* address);

EXPORTED bool is_etcd_url(const char* address);

// The setting's check hook. It takes every value, as the server would fall back from a refused one
// to no leases. But it blots out one that may have a password, so that nothing can show it.
bool blot_out_password(char** address, void** extra, GucSource source);

// Set if the address was blotted out.
std::optional<Problem> address_problem(std::string_view address);

}  // namespace snowflake
