// Everything in shared memory. All zeroes is its state after a start or a crash. It is laid out as
// in 1.0, so that after a package upgrade old and new connections can share it.
#pragma once

#include <array>
#include <atomic>

#include "core/generator.h"
#include "core/shard_list.h"

#include "generator/memory/lease_state.h"

#include "support/server.h"

namespace snowflake {

struct DatabaseEntry {
  Oid database;
  Oid sequence;  // of its horizon, which is new if the extension is created again
  int64_t floor_ms;
  int64_t written_ms;
  XLogRecPtr lsn;
  int64_t used_at_us;
};

struct SharedState {
  std::array<Shard, kMaxShards> shards;

  // Raised, under `lock`, by whatever takes back what a backend may have cached: a floor that
  // rises, a lease that ends. No ID leaves unless this is unchanged after its compare-and-swap.
  std::atomic<uint64_t> generation;

  LWLock lock;  // over databases and lease; never held across a wait
  std::array<DatabaseEntry, 1024> databases;
  // It may change within its room. Leases need preloading, and then all run one library.
  LeaseState lease;
  std::array<char, 11'360 - sizeof(LeaseState)> spare;

  std::atomic<int64_t> issued_below_ms;  // bounds every ID that this memory has seen leave
  std::atomic<int64_t> warned_at_ms;     // monotonic
  std::atomic<int64_t> registry_since_ms;
  ClockGuard clock_guard;
};

// Creates or attaches on first use.
EXPORTED SharedState& shared_state();

}  // namespace snowflake
