// Keeping the definitions that a plan recreates as they are, from the plan until the commit.
#pragma once

#include "support/server.h"

namespace snowflake {

// The caller holds ACCESS EXCLUSIVE on the relations. This stops the changes that get past that
// lock.
void lock_definitions(std::span<const Oid> relations);

// Stops all DDL on functions.
void lock_functions();

}  // namespace snowflake
