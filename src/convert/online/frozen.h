// A batch inserts old rows frozen, as COPY FREEZE does, which saves the WAL of their stamps. A
// rollback leaves those rows in the copy, and the map does not lead to them.
#pragma once

#include "convert/online/watch.h"

namespace snowflake {

// Returns whether this transaction may insert frozen rows.
bool begin_frozen_inserts(const Watch& watch, const Sentinel& sentinel);

// Returns whether a batch had aborted. If so, this has stamped: commit straight afterwards.
bool erase_aborted_inserts(const Watch& watch);

}  // namespace snowflake
