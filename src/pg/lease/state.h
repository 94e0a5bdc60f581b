// The leases that this server holds, as backends see them.
#pragma once

#include "pg/support/problem.h"
#include "pg/support/shared_state.h"

namespace snowflake {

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

}  // namespace snowflake
