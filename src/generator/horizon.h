// This database's horizon: its sequences, and its entry in shared memory.
#pragma once

#include "core/horizon.h"

#include "generator/catalog/catalog.h"
#include "generator/memory/shared_state.h"
#include "support/clock.h"
#include "support/problem.h"

namespace snowflake {

// The server's HorizonStore.
class SequenceStore {
 public:
  static SharedState& shared() { return shared_state(); }

  bool lock(bool wait);
  void unlock() const;
  // As of the last lock().
  const Catalog& catalog() const { return locked_; }

  // Fails if the stored values are not fit to make IDs from.
  StoredHorizon read() const;
  XLogRecPtr write(int64_t time_ms) const;

  void with_known(auto action) const {
    LWLockAcquire(&shared().lock, LW_EXCLUSIVE);
    DatabaseEntry& entry = find_entry();
    KnownHorizon known{entry.floor_ms, entry.written_ms, entry.lsn, false};
    action(known);
    entry = {entry.database,   entry.sequence, known.floor_ms,
             known.written_ms, known.lsn,      SystemClock::monotonic_us()};
    LWLockRelease(&shared().lock);
  }

  // WAL is durable when a commit by this backend that ended there could return: on disk, and on
  // the synchronous standbys. The wait can be cancelled.
  static bool is_durable(XLogRecPtr lsn);
  static void make_durable(XLogRecPtr lsn);

 private:
  LOCKTAG mutex() const;
  DatabaseEntry& find_entry() const;

  Catalog locked_{};
};

// A database that has made no ID may yet have rows, and no horizon for them: from a dump of some
// tables, from logical replication, or from before DROP EXTENSION. This puts the horizon above
// those that are ahead of the clock.
void start_above_stored_keys();

void reset_horizon();

// Databases share the shards' words, so this is how far one of them can take the others ahead.
inline constexpr int64_t kMaxAdvanceMs = SECS_PER_HOUR * int64_t{1000};

// Set if a restore has put the horizon further ahead than that, or than snowflake.max_clock_jump.
std::optional<Problem> restored_too_far(const StoredHorizon& stored);

}  // namespace snowflake
