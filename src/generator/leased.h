// The leases that this server holds, as backends see them.
#pragma once

#include "generator/memory/lease_state.h"
#include "support/problem.h"

namespace snowflake {

// For how long after the worker starts, or is reconfigured: enough to succeed a silent holder.
inline constexpr int64_t kAskingMs = kSilenceMs + 3 * kRenewalIntervalMs;

// Whether a shard must be leased to issue. It may read the configuration files.
bool leases_apply();

// Whether the configuration files turn leases on, and only a restart is missing.
bool leases_await_restart();

// A consistent copy, palloc'd.
const LeaseState& copy_lease_state();

// kShardAuto if there is none.
EXPORTED int64_t leased_auto_shard();

// Why the shard, which may be kShardAuto, is not held.
Problem not_leased(int64_t shard);

// Why the lease of a shard that is held does not reach this ID time.
Problem lease_too_short(int64_t shard, int64_t time_ms);

// Each sleeps a moment if what it waits for may be about to come, and fails otherwise.
// waiting_since_ms starts as 0 and belongs to one call.
void wait_for_auto_shard(int64_t& waiting_since_ms);
void wait_for_shard(int64_t shard, int64_t& waiting_since_ms);
void wait_for_span(int64_t shard, int64_t time_ms, int64_t& waiting_since_ms);

// horizon_ms is this database's.
Finding check_lease(int64_t horizon_ms);

}  // namespace snowflake
