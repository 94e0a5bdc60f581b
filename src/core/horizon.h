// The horizon: a stored time that every issued ID is below. After a crash it becomes the floor,
// which every new ID is at or above.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstdint>

#include "core/clock_guard.h"

namespace snowflake {

inline constexpr int64_t kHorizonStepMs = 1000;

// Two copies are stored, because a restore overwrites the dumped one with any value at all.
struct StoredHorizon {
  int64_t live_ms;
  int64_t dumped_ms;

  int64_t latest_ms() const noexcept { return std::max(live_ms, dumped_ms); }
};

// What shared memory knows of a database's horizon. Zeroes mean nothing is known, which is safe.
struct KnownHorizon {
  int64_t floor_ms;
  int64_t written_ms;
  uint64_t lsn;    // where the log of that write ends
  bool is_intact;  // both stored copies were just seen to hold written_ms

  // A value that we did not write bounds IDs that the shards' words know nothing of.
  void observe(const StoredHorizon& stored) noexcept {
    if (stored.live_ms != written_ms) floor_ms = std::max(floor_ms, stored.live_ms);
    if (stored.dumped_ms != written_ms) floor_ms = std::max(floor_ms, stored.dumped_ms);
    is_intact = stored.live_ms == written_ms && stored.dumped_ms == written_ms;
  }

  // From here on the horizon is moved, early enough that only the mover waits for the disk.
  int64_t halfway_ms() const noexcept { return written_ms - kHorizonStepMs / 2; }

  bool must_move(int64_t time_ms) const noexcept {
    return time_ms >= floor_ms && (time_ms >= halfway_ms() || !is_intact);
  }
};

// Where a database's horizon is kept: the server, or the simulation. Any call may end in an error
// that jumps out and lets go of the locks, so nothing that uses a store has a destructor.
template <typename T>
concept HorizonStore = requires(T store, int64_t time_ms, uint64_t lsn, void (*f)(KnownHorizon&)) {
  // Shared memory: shards, generation, issued_below_ms and clock_guard.
  store.shared();
  // Orders those who read and write this database's horizon. Fails only if it may not wait.
  { store.lock(true) } -> std::same_as<bool>;
  store.unlock();
  { store.read() } -> std::same_as<StoredHorizon>;
  { store.write(time_ms) } -> std::same_as<uint64_t>;  // both copies; returns the lsn
  // Calls f under shared memory's lock. The entry may have been forgotten since the last call.
  store.with_known(f);
  { store.is_durable(lsn) } -> std::same_as<bool>;
  store.make_durable(lsn);
};

// These three need the store locked.

KnownHorizon update_known(HorizonStore auto& store, auto change) {
  KnownHorizon result{};
  store.with_known([&](KnownHorizon& known) {
    change(known);
    raise_to(store.shared().issued_below_ms, std::max(known.floor_ms, known.written_ms));
    result = known;
  });
  return result;
}

KnownHorizon observe_horizon(HorizonStore auto& store, const StoredHorizon& stored) {
  return update_known(store, [&](KnownHorizon& known) { known.observe(stored); });
}

// If this stops half-way, the next caller finds values that shared memory does not know, and takes
// them as a floor.
KnownHorizon move_horizon(HorizonStore auto& store, const StoredHorizon& stored, int64_t to_ms) {
  const int64_t target_ms = std::max(stored.latest_ms(), to_ms);
  const uint64_t lsn = store.write(target_ms);
  return update_known(store, [&](KnownHorizon& known) {
    known.observe(stored);  // again, in case the entry was forgotten meanwhile
    known = {known.floor_ms, target_ms, lsn, true};
  });
}

// Every ID from a later call in this database has at least this time.
void raise_floor(HorizonStore auto& store, int64_t floor_ms) {
  store.lock(true);
  const uint64_t lsn = move_horizon(store, store.read(), floor_ms).lsn;
  update_known(store, [&](KnownHorizon& known) {
    ++store.shared().generation;
    known.floor_ms = std::max(known.floor_ms, floor_ms);
  });
  store.unlock();
  store.make_durable(lsn);
}

}  // namespace snowflake
