// The one statement, by libpq.
#pragma once

#include "snowflake/client.h"

namespace snowflake {

// The result is for one thread. It gives up on a request once is_closed is set.
Reserve reserve_by_libpq(const std::string& conninfo, const Options& options,
                         const std::atomic<bool>& is_closed);

}  // namespace snowflake
