// Saying whom a conversion waits for.
#pragma once

#include "pg/support/server.h"

namespace snowflake {

// Names the transactions that write to the table and do not end within a second.
void announce_row_lockers(Oid table);

// The same for those in the database that have a snapshot.
void announce_snapshots(Oid table);

}  // namespace snowflake
