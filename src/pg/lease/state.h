// The leases that this server holds, as backends see them.
#pragma once

#include "core/lease.h"

#include "pg/support/problem.h"

namespace snowflake {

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

// Whether a shard must be leased to issue.
bool leases_apply();

// How long after the worker starts, or is reconfigured, callers wait for it.
inline constexpr int64_t kPatienceMs = kSilenceMs + 3 * kRenewalIntervalMs;

// A consistent copy, palloc'd.
const LeaseState& copy_lease_state();

// kShardAuto if there is none.
int64_t leased_auto_shard();

// Why the shard cannot issue. time_ms is the ID time that its lease does not reach, or 0 if it is
// not held. The shard may be kShardAuto.
Problem lease_problem(int64_t shard, int64_t time_ms);

// Sleeps a moment if the lease may be about to come, and fails otherwise. waiting_since_ms starts
// as 0 and belongs to one call.
void wait_for_lease(int64_t shard, int64_t time_ms, int64_t& waiting_since_ms);

// horizon_ms is this database's.
Finding check_lease(int64_t horizon_ms);

}  // namespace snowflake
