// Everything in shared memory. All zeroes is its state after a start or a crash.
#pragma once

#include <array>
#include <atomic>

#include "core/generator.h"
#include "core/lease.h"
#include "core/shard_list.h"

#include "pg/support/server.h"

namespace snowflake {

struct HorizonEntry {
  Oid database;
  Oid sequence;
  Horizon horizon;
  XLogRecPtr lsn;  // where the write of horizon.written_ms ends
  int64_t used_at_us;
};

// Shards that the registry refused us, and who has them.
struct Refusal {
  int64_t first_shard;
  int64_t last_shard;
  std::array<char, 160> holder;
};

struct LeaseState {
  // Only the worker uses these two.
  pg_uuid_t holder_id;
  int64_t last_request;

  Tenure tenure;
  bool is_reachable;
  int64_t clock_offset_ms;  // ours less the registry's
  size_t refusal_count;
  std::array<Refusal, 64> refusals;

  std::atomic<int64_t> auto_shard_plus_one;
  // Monotonic. Until then, or while it is 0, a caller waits for a lease instead of failing.
  std::atomic<int64_t> patient_until_ms;
};

struct SharedState {
  std::array<Shard, kMaxShards> shards;

  // Raised, under `lock`, by whatever takes back what a backend may have cached: a floor that
  // rises, a lease that ends. No ID leaves unless this is unchanged after its compare-and-swap.
  std::atomic<uint64_t> generation;

  LWLock lock;  // over horizons and lease; never held across a wait
  std::array<HorizonEntry, 1024> horizons;
  LeaseState lease;

  std::atomic<int64_t> issued_below_ms;  // bounds every ID that this memory has seen leave
  std::atomic<int64_t> warned_at_ms;     // monotonic
  std::atomic<int64_t> registry_since_ms;
  ClockGuard clock_guard;
};

// Creates or attaches on first use.
SharedState& shared_state();

}  // namespace snowflake
