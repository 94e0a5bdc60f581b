// The statistics, and the part of snowflake_check() that SQL cannot see.
#include "pg/support/clock.h"
#include "pg/generator/window.h"

#include "pg/generator/horizon.h"
#include "pg/lease/state.h"
#include "pg/generator/refusals.h"
#include "pg/generator/sequences.h"
#include "pg/support/values.h"

namespace snowflake {
namespace {

constexpr int64_t kYearMs = int64_t{365} * SECS_PER_DAY * 1000;

struct Finding {
  const char* status;
  const char* detail;
};

Finding report(const char* status, const Problem& problem) {
  return {status, problem.detail == nullptr
                      ? psprintf("%s. %s", problem.message, problem.hint)
                      : psprintf("%s. %s %s", problem.message, problem.detail, problem.hint)};
}

// A server with a list of shards may well name one in every call.
bool names_its_shards() { return settings.shard == kShardUnset && !settings.owned_shards.all(); }

Finding check_shard_id(const Layout& layout) {
  const int64_t shard_count = std::min(layout.shard_count(), kMaxShards);
  if (settings.owned_shards.none()) return report("error", *shard_problem(0, shard_count));
  if (const auto problem = shard_id_problem(shard_count)) {
    return report(names_its_shards() ? "warning" : "error", *problem);
  }
  if (settings.shard != kShardAuto) return {"ok", psprintf("shard %s", settings.shard_id)};

  const int64_t shard = leased_auto_shard();
  if (shard == kShardAuto) return {"warning", "auto, with no shard leased"};
  if (const auto problem = shard_problem(shard, shard_count)) return report("error", *problem);
  return {"ok", psprintf("auto, now shard %s", show_number(shard))};
}

Finding check_clock(const Catalog& locked) {
  const ClockReading now = SystemClock::reading();
  const Grid grid = Grid::of(locked.layout);
  const StoredHorizon stored = read_horizon(locked);
  const int64_t horizon_ms = stored.latest_ms();
  if (now.wall_ms < grid.start_ms) return report("error", before_epoch(now.wall_ms, grid.layout));
  if (const auto problem = restored_too_far(stored)) return report("error", *problem);
  if (now.wall_ms > clock_limit_ms(now, horizon_ms, grid)) {
    return report("error", clock_jumped(horizon_ms));
  }

  int64_t reached_ms = horizon_ms - kHorizonStepMs;
  for (const Shard& shard : shared_state().shards) {
    reached_ms = std::max(reached_ms, Word{shard.word}.time_ms());
  }
  const int64_t now_ms = SystemClock::wall_ms();  // after the words, as in the generator
  const int64_t behind_ms = reached_ms - now_ms;
  if (behind_ms > max_lead_ms()) {
    const auto policy = static_cast<RollbackPolicy>(settings.on_clock_rollback);
    const bool refuses = policy == RollbackPolicy::refuse ||
                         (policy == RollbackPolicy::wait && behind_ms > settings.max_clock_wait_ms);
    return report(refuses ? "error" : "warning", clock_behind(now_ms, behind_ms));
  }
  if (horizon_ms == 0) return {"ok", "there is no horizon yet, as no ID has been made"};
  return {"ok",
          psprintf("the horizon is %s %s the clock", show_duration(std::abs(horizon_ms - now_ms)),
                   horizon_ms > now_ms ? "ahead of" : "behind")};
}

Finding check_layout(const Catalog& locked) {
  if (const auto problem = layout_mismatch(locked)) return report("error", *problem);
  const Grid grid = Grid::of(locked.layout);
  const int64_t now_ms = SystemClock::wall_ms();
  if (now_ms >= grid.end_ms) return report("error", time_used_up(now_ms, grid));
  return {grid.end_ms - now_ms < kYearMs ? "warning" : "ok",
          psprintf("\"%s\" ends at %s", show_layout(grid.layout), show_time(grid.end_ms))};
}

Finding check_lease(const Catalog& locked) {
  if (!uses_leases()) return {"ok", "leases are off"};
  if (!settings.is_preloaded) return report("error", lease_problem(kShardAuto, 0));
  if (RecoveryInProgress()) return {"ok", "a standby holds no lease until it is promoted"};

  const LeaseState& lease = copy_lease_state();
  int64_t held = 0;
  int64_t losses = 0;
  int64_t a_held_shard = 0;
  const int64_t now_ms = SystemClock::wall_ms();
  int64_t next_ms = std::max(now_ms, read_horizon(locked).latest_ms() - kHorizonStepMs);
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

}  // namespace

SQL_FUNCTION(snowflake_check_server) {
  const Catalog locked = *lock_sequences(RowExclusiveLock, true);
  const auto add = [&](const char* name, const Finding& finding) {
    add_row(fcinfo, {CStringGetTextDatum(name), CStringGetTextDatum(finding.status),
                     CStringGetTextDatum(finding.detail)});
  };
  begin_rows(fcinfo);
  add("shard_id", check_shard_id(locked.layout));
  add("clock", check_clock(locked));
  add("layout", check_layout(locked));
  add("lease", check_lease(locked));
  PG_RETURN_VOID();
}

SQL_FUNCTION(snowflake_shard_stats) {
  const Datum lease_end = TimestampTzGetDatum(to_timestamp(copy_lease_state().tenure.end_ms()));
  begin_rows(fcinfo);
  for (int32 number = 0; number < kMaxShards; ++number) {
    const Shard& shard = shared_state().shards[number];
    const bool is_leased = shard.lease_start_ms != 0;
    if (shard.word == 0 && shard.issued() == 0 && shard.clock_rollbacks == 0 &&
        shard.lease_losses == 0 && !is_leased) {
      continue;
    }
    add_row(
        fcinfo,
        {Int32GetDatum(number), Int64GetDatum(shard.issued()), Int64GetDatum(shard.sequence_waits),
         Int64GetDatum(shard.clock_rollbacks), interval_datum(shard.largest_rollback_ms),
         is_leased ? std::optional{lease_end} : std::nullopt, Int64GetDatum(shard.lease_losses)});
  }
  PG_RETURN_VOID();
}

SQL_FUNCTION(snowflake_stats_reset) {
  for (Shard& shard : shared_state().shards) shard.reset_statistics();
  PG_RETURN_VOID();
}

}  // namespace snowflake
