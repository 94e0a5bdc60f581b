#include "pg/generator/horizon.h"

#include "pg/generator/durability.h"
#include "pg/generator/sequences.h"
#include "pg/support/clock.h"
#include "pg/support/settings.h"
#include "pg/support/shared_state.h"
#include "pg/support/values.h"

namespace snowflake {
namespace {

// Orders the movers of one database. It is a heavyweight lock because setval may wait under it,
// and only those are seen by the deadlock detector. Take it after the sequences' locks.
bool lock_mutex(const Catalog& locked, bool wait, LOCKTAG& tag) {
  SET_LOCKTAG_OBJECT(tag, MyDatabaseId, RelationRelationId, locked.sequences[kLiveHorizon], 0);
  return LockAcquire(&tag, ExclusiveLock, false, !wait) != LOCKACQUIRE_NOT_AVAIL;
}

void unlock_mutex(const LOCKTAG& tag) { LockRelease(&tag, ExclusiveLock, false); }

// Needs the shared lock. Evicting is always safe: the stored horizon then becomes a floor.
HorizonEntry& find_entry(SharedState& shared, const Catalog& locked) {
  const Oid sequence = locked.sequences[kLiveHorizon];
  HorizonEntry* oldest = shared.horizons.data();
  for (HorizonEntry& entry : shared.horizons) {
    if (entry.database == MyDatabaseId && entry.sequence == sequence) return entry;
    if (entry.used_at_us < oldest->used_at_us) oldest = &entry;
  }
  return *oldest = {MyDatabaseId, sequence, {}, InvalidXLogRecPtr, 0};
}

template <typename Change>
HorizonEntry update_entry(const Catalog& locked, Change change) {
  SharedState& shared = shared_state();
  LWLockAcquire(&shared.lock, LW_EXCLUSIVE);
  HorizonEntry& entry = find_entry(shared, locked);
  entry.used_at_us = SystemClock::monotonic_us();
  change(entry);
  raise_to(shared.issued_below_ms, std::max(entry.horizon.floor_ms, entry.horizon.written_ms));
  const HorizonEntry result = entry;
  LWLockRelease(&shared.lock);
  return result;
}

StoredHorizon read_usable_horizon(const Catalog& locked) {
  if (const auto problem = layout_mismatch(locked)) fail(*problem);
  const StoredHorizon stored = read_horizon(locked);
  if (const auto problem = restored_too_far(stored)) fail(*problem);
  return stored;
}

// Needs the mutex. If this stops half-way, the next caller finds values that shared memory does
// not know, and takes them as a floor.
HorizonEntry move_horizon(const Catalog& locked, const StoredHorizon& stored, int64_t time_ms) {
  const int64_t target_ms = next_horizon(stored, time_ms);
  if (read_sequence(locked, kLayoutInUse) == 0) {
    write_sequence(locked, kLayoutInUse, fingerprint(locked.layout));
  }
  write_sequence(locked, kLiveHorizon, target_ms);
  write_sequence(locked, kDumpedHorizon, target_ms);
  const XLogRecPtr lsn = XactLastRecEnd;
  // The WAL writer usually has it on disk before anyone needs it.
  XLogSetAsyncXactLSN(lsn);

  return update_entry(locked, [&](HorizonEntry& entry) {
    entry.horizon.observe(stored);  // again, in case the entry was evicted meanwhile
    entry.horizon.written_ms = target_ms;
    entry.lsn = lsn;
  });
}

}  // namespace

std::optional<Problem> layout_mismatch(const Catalog& locked) {
  const int64_t in_use = read_sequence(locked, kLayoutInUse);
  if (in_use == 0 || in_use == fingerprint(locked.layout)) return std::nullopt;
  return Problem{ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                 psprintf("this database's IDs were not made in its current layout, \"%s\"",
                          show_layout(locked.layout)),
                 "Call snowflake_set_layout() with the layout that they were made in.",
                 "The function snowflake_recorded_layout() was changed, dropped or given away."};
}

std::optional<Problem> restored_too_far(const StoredHorizon& stored) {
  const int64_t ahead_ms = stored.dumped_ms - SystemClock::wall_ms();
  if (stored.dumped_ms <= stored.live_ms || max_clock_jump_ms() < 0 ||
      ahead_ms <= max_clock_jump_ms() + kHorizonStepMs) {
    return std::nullopt;
  }
  return Problem{kClockBehind,
                 psprintf("the clock is %s behind the restored horizon", show_duration(ahead_ms)),
                 "Correct the clock. If the dump's was wrong, call snowflake_reset_horizon(), or "
                 "make one ID with snowflake.max_clock_jump = -1 to go on from its time."};
}

std::optional<HorizonState> sync_horizon(const HorizonRequest& request) {
  const std::optional<Catalog> locked = lock_sequences(RowExclusiveLock, request.wait);
  LOCKTAG mutex;
  if (!locked || !lock_mutex(*locked, request.wait, mutex)) return std::nullopt;

  const StoredHorizon stored = read_usable_horizon(*locked);
  HorizonEntry entry = update_entry(*locked, [&](HorizonEntry& e) { e.horizon.observe(stored); });
  const bool moves = request.time_ms != 0 && request.generation == shared_state().generation &&
                     entry.horizon.must_move(stored, request.time_ms);
  if (moves) entry = move_horizon(*locked, stored, request.time_ms);
  unlock_mutex(mutex);
  return HorizonState{*locked, entry.horizon, moves || entry.horizon.is_intact(stored), entry.lsn};
}

void raise_floor(int64_t floor_ms) {
  const Catalog locked = *lock_sequences(RowExclusiveLock, true);
  LOCKTAG mutex;
  lock_mutex(locked, true, mutex);
  const StoredHorizon stored = read_usable_horizon(locked);

  // One step back, so that the horizon lands on the floor and not beyond it.
  const XLogRecPtr lsn = move_horizon(locked, stored, floor_ms - kHorizonStepMs).lsn;
  update_entry(locked, [&](HorizonEntry& entry) {
    ++shared_state().generation;
    entry.horizon.floor_ms = std::max(entry.horizon.floor_ms, floor_ms);
  });
  unlock_mutex(mutex);
  make_durable(lsn);
}

void reset_horizon() {
  const Catalog locked = *lock_sequences(RowExclusiveLock, true);
  LOCKTAG mutex;
  lock_mutex(locked, true, mutex);
  for (const SequenceRole role : {kLiveHorizon, kDumpedHorizon, kLayoutInUse}) {
    write_sequence(locked, role, 0);
  }

  SharedState& shared = shared_state();
  update_entry(locked, [&](HorizonEntry& ours) {
    ++shared.generation;
    // Other databases share the words. Without entries, their horizons become their floors.
    for (HorizonEntry& entry : shared.horizons) {
      if (&entry != &ours) entry = {};
    }
    for (Shard& shard : shared.shards) shard.forget();
    const ClockReading now = SystemClock::reading();
    shared.clock_guard.start(now, now.wall_ms);
    ours.horizon = {now.wall_ms + 1, 0};
  });
  unlock_mutex(mutex);
  make_durable(XactLastRecEnd);
}

}  // namespace snowflake
