// The row of snowflake_check() about leases.
#include "pg/lease/state.h"
#include "pg/support/clock.h"
#include "pg/support/settings.h"
#include "pg/support/shared_state.h"
#include "pg/support/values.h"

namespace snowflake {

Finding check_lease(int64_t horizon_ms) {
  if (!uses_leases()) return {"ok", "leases are off"};
  if (!settings.is_preloaded) return report("error", lease_problem(kShardAuto, 0));
  if (RecoveryInProgress()) return {"ok", "a standby holds no lease until it is promoted"};

  const LeaseState& lease = copy_lease_state();
  int64_t held = 0;
  int64_t losses = 0;
  int64_t a_held_shard = 0;
  const int64_t now_ms = SystemClock::wall_ms();
  int64_t next_ms = std::max(now_ms, horizon_ms - kHorizonStepMs);
  for (int64_t number = 0; number < kMaxShards; ++number) {
    const Shard& shard = shared_state().shards[number];
    losses += shard.lease_losses;
    if (shard.lease_start_ms == 0) continue;
    ++held;
    a_held_shard = number;
    next_ms = std::max<int64_t>(next_ms, shard.lease_start_ms);
  }
  const char* summary =
      psprintf("shards leased: %s; leases lost: %s", show_number(held), show_number(losses));

  std::optional<Problem> problem;
  if (lease.refusal_count > 0) {
    problem = lease_problem(lease.refusals[0].first_shard, 0);
  } else if (held == 0) {
    problem = lease_problem(settings.shard >= 0 ? settings.shard : kShardAuto, 0);
  } else if (next_ms >= lease.tenure.end_ms()) {
    problem = lease_problem(a_held_shard, next_ms);
  }
  if (problem) return {"error", psprintf("%s; %s", summary, report("", *problem).detail)};

  const int64_t left_ms = lease.tenure.end_ms() - now_ms;
  const char* doubt = "";
  if (!lease.is_reachable) {
    doubt = "; the registry is unreachable";
  } else if (left_ms < settings.lease_period_ms - kRenewalIntervalMs) {
    doubt = "; the registry's lease_period is shorter than ours, or its clock is behind ours";
  }
  return {doubt[0] == '\0' && losses == 0 ? "ok" : "warning",
          psprintf("%s; good for %s%s", summary, show_duration(left_ms), doubt)};
}

}  // namespace snowflake
