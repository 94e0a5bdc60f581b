// The worker's connection to a PostgreSQL registry. Every wait has a time limit, but for the
// look-up of a host's name.
#pragma once

#include "core/registry.h"

namespace snowflake {

// From either kind of registry. It lasts until the worker's next request.
struct Reply {
  const char* failure;  // null if there is an answer
  std::span<const LeaseRow> rows{};
  const char* warning = "";  // what is wrong with the registry's set-up
};

Reply ask_postgres(const LeaseRequest& request);

}  // namespace snowflake
