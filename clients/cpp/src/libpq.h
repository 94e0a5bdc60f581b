// The one statement, by libpq.
#pragma once

#include "snowflake/client.h"

namespace snowflake {

Reserve reserve_by_libpq(std::string connection_string, const Options& options);

}  // namespace snowflake
