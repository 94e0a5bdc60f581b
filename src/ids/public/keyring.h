// The stored keys for public IDs. Their table has a schema of its own, where GRANT ON ALL TABLES
// and DROP EXTENSION do not reach it, and the database's owner can restore it. It is read and
// written with no SQL, so that no log sees a key, and no code of the owner's runs with our rights.
#pragma once

#include "support/server.h"

namespace snowflake {

// A copy in the current memory context. Fails if there is none of that name.
bytea* stored_key(std::string_view name);

// Makes the table if need be. Fails if the name is taken.
void store_key(std::string_view name, const bytea* key);

}  // namespace snowflake
