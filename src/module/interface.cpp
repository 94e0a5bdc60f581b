// Linked into every library, for find_in_library() to check.
#include "support/exported.h"

extern "C" EXPORTED const int snowflake_interface_version = snowflake::kInterfaceVersion;
