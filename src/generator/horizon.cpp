#include "generator/horizon.h"

#include "generator/catalog/records.h"
#include "generator/memory/clock_reference.h"
#include "generator/sequences.h"
#include "generator/settings/settings.h"
#include "support/clock.h"
#include "support/query.h"
#include "support/values.h"

namespace snowflake {

// A heavyweight lock, because setval may wait under it, and only those are seen by the deadlock
// detector. It comes after the sequences' locks.
LOCKTAG SequenceStore::mutex() const {
  LOCKTAG tag;
  SET_LOCKTAG_OBJECT(tag, MyDatabaseId, RelationRelationId, locked_.sequences[kLiveHorizon], 0);
  return tag;
}

bool SequenceStore::lock(bool wait) {
  const std::optional<Catalog> locked = lock_sequences(RowExclusiveLock, wait);
  if (!locked) return false;
  locked_ = *locked;
  const LOCKTAG tag = mutex();
  return LockAcquire(&tag, ExclusiveLock, false, !wait) != LOCKACQUIRE_NOT_AVAIL;
}

void SequenceStore::unlock() const {
  const LOCKTAG tag = mutex();
  LockRelease(&tag, ExclusiveLock, false);
}

StoredHorizon SequenceStore::read() const {
  if (const auto problem = layout_problem(locked_)) fail(*problem);
  const StoredHorizon stored = read_horizon(locked_);
  if (const auto problem = restored_too_far(stored)) fail(*problem);
  return stored;
}

XLogRecPtr SequenceStore::write(int64_t time_ms) const {
  // For a restore that ran before the library was loaded.
  if (read_sequence(locked_, kLayoutInUse) == 0) untie_layout_record(locked_.schema);
  for (const SequenceRole role : {kLayoutInUse, kDumpedLayout}) {
    if (read_sequence(locked_, role) != fingerprint(locked_.layout)) {
      write_sequence(locked_, role, fingerprint(locked_.layout));
    }
  }
  write_sequence(locked_, kLiveHorizon, time_ms);
  write_sequence(locked_, kDumpedHorizon, time_ms);
  write_sequence(locked_, kShownHorizon, time_ms);
  // An old dump's horizon has done its job, and must not come back when a script adds to it.
  if (read_sequence(locked_, kOldDumpHorizon) != 0 &&
      read_old_dump(locked_).horizon_ms <= time_ms) {
    write_sequence(locked_, kOldDumpHorizon, 0);
  }
  // As an asynchronous commit does in RecordTransactionCommit, this has the WAL writer flush it,
  // usually before anyone needs it. do_setval has logged it, so XactLastRecEnd is past its record.
  XLogSetAsyncXactLSN(XactLastRecEnd);
  return XactLastRecEnd;
}

// Evicting is always safe: the stored horizon then becomes a floor.
DatabaseEntry& SequenceStore::find_entry() const {
  const Oid sequence = locked_.sequences[kLiveHorizon];
  DatabaseEntry* found = shared().databases.data();
  for (DatabaseEntry& entry : shared().databases) {
    const bool is_ours = entry.database == MyDatabaseId && entry.sequence == sequence;
    if (is_ours || entry.used_at_us < found->used_at_us) found = &entry;
    if (is_ours) break;
  }
  if (found->database != MyDatabaseId || found->sequence != sequence) {
    *found = {MyDatabaseId, sequence, 0, 0, InvalidXLogRecPtr, 0};
  }
  return *found;
}

std::optional<Problem> restored_too_far(const StoredHorizon& stored) {
  const int64_t ahead_ms = stored.dumped_ms - SystemClock::wall_ms();
  if (stored.dumped_ms <= stored.live_ms || max_clock_jump_ms() < 0 ||
      ahead_ms <= std::min(max_clock_jump_ms(), kMaxAdvanceMs) + kHorizonStepMs) {
    return std::nullopt;
  }
  return Problem{
      kClockBehind,
      psprintf("the clock is %s behind the restored horizon", show_duration(ahead_ms)),
      "Correct the clock. If the dumped server's clock was wrong, call snowflake_reset_horizon(), "
      "or "
      "make one ID with snowflake.max_clock_jump = -1 to continue from the dump's time."};
}

void start_above_stored_keys() {
  const Catalog locked = *lock_sequences(RowExclusiveLock, true);
  if (read_horizon(locked).live_ms != 0) return;
  const Layout layout = catalog().layout;
  const int64_t now_ms = SystemClock::wall_ms();
  // Later keys are more likely another layout's, and are left to snowflake_check().
  const int64_t furthest = layout.first_id(now_ms + kMaxAdvanceMs).value_or(layout.last_id());
  int64_t largest = -1;
  for_each_row(psprintf("SELECT coalesce(snowflake_internal.largest_stored_key(%s::bigint), -1)",
                        show_number(furthest)),
               [&](auto column) { largest = strtoll(column(1), nullptr, 10); });
  if (largest < 0 || layout.decode(largest).time_ms + layout.tick_ms <= now_ms) return;
  SequenceStore store;
  raise_floor(store, layout.decode(largest).time_ms + 1);
}

void reset_horizon() {
  SequenceStore store;
  store.lock(true);
  for (const SequenceRole role :
       {kLiveHorizon, kDumpedHorizon, kLayoutInUse, kShownHorizon, kOldDumpHorizon}) {
    write_sequence(store.catalog(), role, 0);
  }

  SharedState& shared = shared_state();
  update_known(store, [&](KnownHorizon& ours) {
    ++shared.generation;
    // Other databases share the words. Without entries, their horizons become their floors.
    for (DatabaseEntry& entry : shared.databases) {
      if (entry.database != MyDatabaseId) entry = {};
    }
    for (Shard& shard : shared.shards) shard.forget();
    const ClockReading now = SystemClock::reading();
    shared.clock_guard.offset_ms = now.offset_ms();
    ours = {};
    ours.floor_ms = now.wall_ms + 1;
  });
  store.unlock();
  save_clock_reference(shared.clock_guard.offset_ms);
  SequenceStore::make_durable(XactLastRecEnd);
}

}  // namespace snowflake
