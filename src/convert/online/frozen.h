// A batch inserts old rows frozen, as COPY FREEZE does, which saves the WAL of their stamps. A
// rollback leaves those rows in the copy, and the map does not lead to them.
#pragma once

#include "convert/online/watch.h"

namespace snowflake {

// Returns whether this transaction may insert frozen rows.
bool begin_frozen_inserts(const Watch& watch, const Sentinel& sentinel);

// If a batch has aborted, erases its rows from the next stretch of the copy, and returns true. That
// ends by stamping, so commit straight afterwards.
bool erase_aborted_inserts(const Watch& watch, Sentinel sentinel);

}  // namespace snowflake
