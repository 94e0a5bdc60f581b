// Bringing a copy up to date: first in batches of pages, and then in rounds that replay the logs.
//
// At all times, each place in the table is either as the copy has it, or named in a log, or on a
// page that has yet to be copied. The caller has claimed and locked the tables.
//
// copy_batch() and replay() end by stamping. Commit straight afterwards, or the watch is void.
#pragma once

#include "convert/online/stamps.h"

namespace snowflake {

struct Batch {
  Sentinel sentinel;  // as it is afterwards
  int64_t rows;
};

Batch copy_batch(Oid table, int64_t duration_ms);

struct Round {
  int64_t writes;
  int64_t duration_ms;
};

// Replays the logs of all the tables under one snapshot.
Round replay(std::span<const Oid> tables);

// The same, while the application waits. It calls let_go() once that has taken too long. The
// stamps are left to the caller.
std::span<Stamps> replay_within(std::span<const Oid> tables, int64_t limit_ms);

// Refuses if a write is left in the table's logs.
void require_replayed(const Watch& watch);

}  // namespace snowflake
