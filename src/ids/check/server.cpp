// The part of snowflake_check() that SQL cannot see.
#include "core/scanner.h"

#include "generator/horizon.h"
#include "generator/refusals.h"
#include "generator/sequences.h"
#include "generator/settings/settings.h"
#include "generator/shards.h"
#include "support/clock.h"
#include "support/values.h"

namespace snowflake {
namespace {

constexpr int64_t kYearMs = int64_t{365} * SECS_PER_DAY * 1000;

// A server with a list of shards may well name one in every call.
bool names_its_shards() { return settings.shard == kShardUnset && !settings.owned_shards.all(); }

// A hint for a server that makes many of its IDs in ticks that it uses up. Otherwise empty.
const char* range_advice(ShardRange shards, const Layout& layout) {
  constexpr int64_t kManyWaits = 1000;
  const Shard& shard = shared_state().shards[shards.first];
  const int64_t waits = shard.sequence_waits;
  if (layout.shard_lowest || waits < kManyWaits ||
      waits * Grid::of(layout).per_tick < shard.issued() / 10) {
    return "";
  }
  return psprintf(
      ". Calls have waited %s times for the next tick. For faster bulk loads, set "
      "snowflake.shard_id to a %srange of this server's shards, such as '8-15'.",
      show_number(waits), shards.last > shards.first ? "wider " : "");
}

Finding check_shard_id(const Catalog& locked, bool is_needed) {
  if (const auto problem = settle_settings()) return report("error", *problem);
  ShardRights rights{};
  rights.read(locked);
  if (lists_no_shard(settings.shards) && rights.owned().none())
    return {"ok", "this server has no shard, and makes no IDs"};
  if (settings.owned_shards.none() && rights.owned().none())
    return report("error", *rights.problem(0));
  if (names_its_shards() && !is_needed)
    return {"ok", "snowflake.shard_id is not set, and no column default needs it"};
  if (const auto problem = rights.shard_id_problem()) {
    return report(names_its_shards() ? "warning" : "error", *problem);
  }
  const ShardRange shards = rights.default_shards();
  if (settings.shard != kShardAuto) {
    return {"ok", psprintf("%s %s%s", settings.shard == kShardRange ? "shards" : "shard",
                           settings.shard_id, range_advice(shards, locked.layout))};
  }
  if (shards.first > shards.last)
    return {"warning", "auto, with no shard leased. See the row \"lease\" for the cause."};
  if (const auto problem = rights.range_problem(shards)) return report("error", *problem);
  return {"ok", psprintf("auto, now shard %d", shards.first)};
}

std::optional<Problem> jump_problem(const Catalog& found, const ClockReading& now) {
  const int64_t horizon_ms = read_horizon(found).latest_ms();
  const int64_t limit_ms = shared_state().clock_guard.limit_ms(now, horizon_ms, max_clock_jump_ms(),
                                                               Grid::of(found.layout).start_ms);
  if (now.wall_ms <= limit_ms) return std::nullopt;
  return clock_jumped(horizon_ms);
}

Finding check_clock(const Catalog& locked) {
  const ClockReading now = SystemClock::reading();
  const Grid grid = Grid::of(locked.layout);
  const StoredHorizon stored = read_horizon(locked);
  const int64_t horizon_ms = stored.latest_ms();
  if (now.wall_ms < grid.start_ms) return report("error", before_epoch(now.wall_ms, grid.layout));
  if (const auto problem = restored_too_far(stored)) return report("error", *problem);
  if (const auto problem = jump_problem(locked, now)) return report("error", *problem);

  int64_t reached_ms = horizon_ms - kHorizonStepMs;
  for (const Shard& shard : shared_state().shards) {
    // With no sequence used, it is the end of a span of the pool.
    if (const Word word{shard.word}; word.next_sequence() > 0) {
      reached_ms = std::max(reached_ms, word.time_ms());
    }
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
  if (const auto problem = layout_problem(locked)) return report("error", *problem);
  const Grid grid = Grid::of(locked.layout);
  const int64_t now_ms = SystemClock::wall_ms();
  if (now_ms >= grid.end_ms) return report("error", time_used_up(now_ms, grid));
  if (locked.ignored_record != InvalidOid) {
    return {
        "warning",
        "snowflake_recorded_layout() is ignored, as it does not belong to the database's "
        "owner, so the layout is the default. Call snowflake_set_layout() with the right layout."};
  }
  return {grid.end_ms - now_ms < kYearMs ? "warning" : "ok",
          psprintf("\"%s\" ends at %s", show_layout(grid.layout), show_time(grid.end_ms))};
}

}  // namespace

SQL_FUNCTION(snowflake_check_server) {
  const Catalog locked = *lock_sequences(RowExclusiveLock, true);
  const auto add = [&](const char* name, const Finding& finding) {
    add_row(fcinfo, {CStringGetTextDatum(name), CStringGetTextDatum(finding.status),
                     CStringGetTextDatum(finding.detail)});
  };
  InitMaterializedSRF(fcinfo, 0);
  add("shard_id", check_shard_id(locked, PG_NARGS() == 0 || PG_GETARG_BOOL(0)));
  add("clock", check_clock(locked));
  add("layout", check_layout(locked));
  add("lease", check_lease(read_horizon(locked).latest_ms()));
  PG_RETURN_VOID();
}

SQL_FUNCTION(snowflake_believed_time) {
  require_settings();
  const ClockReading now = SystemClock::reading();
  if (const auto problem = jump_problem(Catalog{catalog()}, now)) fail(*problem);
  PG_RETURN_TIMESTAMPTZ(to_timestamp(now.wall_ms));
}

SQL_FUNCTION(snowflake_check_shard) {
  if (settle_settings()) PG_RETURN_NULL();
  ShardRights rights{};
  rights.read(unchecked_catalog());
  PG_RETURN_BOOL(rights.bar(PG_GETARG_INT64(0)) == Bar::none);
}

// With a list or a lease, a server has named its shards. Without, it may use any, and is taken at
// its shard id.
SQL_FUNCTION(snowflake_check_shards) {
  ArrayBuildState* shards = initArrayResult(INT4OID, CurrentMemoryContext, false);
  if (!settle_settings()) {
    ShardRights rights{};
    rights.read(unchecked_catalog());
    ShardSet claimed = rights.is_listed() ? rights.allowed() : ShardSet{};
    if (!rights.is_listed()) add_shards(claimed, rights.default_shards());
    for (int32_t shard = 0; shard < kMaxShards; ++shard) {
      if (!has_shard(claimed, shard)) continue;
      accumArrayResult(shards, Int32GetDatum(shard), false, INT4OID, CurrentMemoryContext);
    }
  }
  return makeArrayResult(shards, CurrentMemoryContext);
}

}  // namespace snowflake
