// The row of snowflake_check() about leases.
#include "generator/leased.h"
#include "generator/memory/shared_state.h"
#include "generator/settings/registry_address.h"
#include "generator/settings/settings.h"
#include "support/clock.h"
#include "support/values.h"

namespace snowflake {

Finding check_lease(int64_t horizon_ms) {
  if (const auto problem = address_problem(settings.registry)) return report("error", *problem);
  if (leases_await_restart()) {
    return {"warning", "a restart is pending, which turns leases on; until then IDs need none"};
  }
  if (!uses_leases()) return {"ok", "leases are off"};
  if (!settings.is_preloaded) return report("error", not_leased(kShardAuto));
  if (RecoveryInProgress()) return {"ok", "a standby holds no lease until it is promoted"};
  if (lists_no_shard(settings.shards)) return {"ok", "there is no shard to lease"};

  const LeaseState& lease = copy_lease_state();
  int64_t held = 0;
  int64_t losses = 0;
  int64_t latest_shard = 0;  // the one whose span starts last
  int64_t latest_start_ms = 0;
  const int64_t now_ms = SystemClock::wall_ms();
  for (int64_t number = 0; number < kMaxShards; ++number) {
    const Shard& shard = shared_state().shards[number];
    losses += shard.lease_losses;
    const int64_t start_ms = shard.lease_start_ms;
    if (start_ms != 0) ++held;
    if (start_ms <= latest_start_ms) continue;
    latest_shard = number;
    latest_start_ms = start_ms;
  }
  int64_t next_ms = std::max({now_ms, horizon_ms - kHorizonStepMs, latest_start_ms});
  const Span span = lease.tenure.span_for(next_ms);
  next_ms = std::max(next_ms, span.start_ms);
  const char* summary =
      psprintf("shards leased: %s; leases lost: %s", show_number(held), show_number(losses));

  std::optional<Problem> problem;
  if (lease.refusal_count > 0) {
    problem = not_leased(lease.refusals[0].shards.first);
  } else if (held == 0) {
    const ShardRange wanted = settings.numbered_shards;
    problem = not_leased(wanted.first <= wanted.last ? wanted.first : kShardAuto);
  } else if (next_ms >= span.end_ms) {
    problem = lease_too_short(latest_shard, next_ms);
  }
  if (problem) return {"error", psprintf("%s; %s", summary, report("", *problem).detail)};

  // A span that is yet to start is no time at all.
  const bool is_empty = lease.tenure.start_ms() >= lease.tenure.end_ms();
  const int64_t left_ms = (is_empty ? span.end_ms : lease.tenure.end_ms()) - now_ms;
  const char* doubt = "";
  if (!lease.is_reachable) {
    doubt = lease.registry_warning[0] == '\0' ? "; the registry is unreachable"
                                              : "; it is not being renewed";
  } else if (left_ms < settings.lease_period_ms - kRenewalIntervalMs) {
    doubt = "; the registry's lease_period is shorter than ours, or its clock is behind ours";
  }
  if (lease.registry_warning[0] != '\0') {
    doubt = psprintf("%s; %s", doubt, lease.registry_warning.data());
  }
  return {doubt[0] == '\0' && losses == 0 ? "ok" : "warning",
          psprintf("%s; good for %s%s", summary, show_duration(left_ms), doubt)};
}

}  // namespace snowflake
