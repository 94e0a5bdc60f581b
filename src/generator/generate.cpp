// The SQL functions that make IDs.
#include "generator/host.h"
#include "generator/lastval.h"
#include "generator/refusals.h"
#include "generator/rights.h"
#include "generator/shards.h"
#include "generator/tally.h"
#include "support/values.h"

namespace snowflake {
namespace {

constexpr int64_t kMaxBatch = 100'000'000;
// Bounds what a batch wastes when its caller stops early.
constexpr int64_t kMaxClaim = 1024;
constexpr int64_t kWarningIntervalMs = 10'000;

Window<ServerHost> window;

void prepare() {
  if (XactReadOnly) [[unlikely]] {  // as it always is on a standby
    require_writable("snowflake_nextval()");
  }
  while (window.needs_opening()) [[unlikely]] {
      PreventCommandIfParallelMode("snowflake_nextval()");
      require_settings();
      start_above_stored_keys();
      window.open();
    }
}

[[gnu::noinline]] ShardRange find_default_shards() {
  const ShardRights& rights = window.host.rights;
  if (const auto problem = rights.shard_id_problem()) fail(*problem);
  for (int64_t waiting_since_ms = 0;; wait_for_auto_shard(waiting_since_ms)) {
    const ShardRange shards = rights.default_shards();
    if (shards.first <= shards.last) return shards;
  }
}

// The shard in argument n if there is one, or else the setting's shards.
ShardRange requested_shards(FunctionCallInfo fcinfo, int n) {
  prepare();
  if (PG_NARGS() <= n && settings.shard < 0) return find_default_shards();
  const int64_t shard = PG_NARGS() > n ? PG_GETARG_INT64(n) : settings.shard;
  if (!window.host.rights.is_usable(shard)) fail(*window.host.rights.problem(shard));
  return {static_cast<int32_t>(shard), static_cast<int32_t>(shard)};
}

[[gnu::noinline]] void warn_of_rollback(const Claim& claim) {
  const int64_t now_ms = SystemClock::monotonic_ms();
  int64_t warned_at_ms = shared_state().warned_at_ms;
  if ((warned_at_ms != 0 && now_ms - warned_at_ms < kWarningIntervalMs) ||
      !shared_state().warned_at_ms.compare_exchange_strong(warned_at_ms, now_ms)) {
    return;
  }
  const Problem problem = clock_behind(claim.now_ms, claim.behind_ms);
  ereport(WARNING, errcode(problem.sqlstate), errmsg_internal("%s", problem.message),
          errdetail_internal("%s", problem.detail),
          errhint("IDs stay unique and ordered, but their time is ahead of the clock."));
}

// Returns when the claim is worth another try.
[[gnu::noinline]] void wait_or_fail(const Claim& claim, int64_t first_shard,
                                    int64_t& waiting_since_ms) {
  switch (claim.outcome) {
    case Outcome::claimed:
    case Outcome::tick_spent:
    case Outcome::try_again:
      return;
    case Outcome::wait_for_tick:
      return sleep_for(claim.wait_us, Wait::sequence);
    case Outcome::wait_for_clock:
      return sleep_for(claim.wait_us, Wait::clock);
    case Outcome::before_epoch:
      fail(before_epoch(claim.now_ms, window.grid().layout));
    case Outcome::time_used_up:
      fail(time_used_up(claim.now_ms, window.grid()));
    case Outcome::clock_behind:
      fail(clock_behind(claim.now_ms, claim.behind_ms));
    case Outcome::clock_jumped:
      fail(clock_jumped(window.reached_ms()));
    case Outcome::not_leased:
      return wait_for_shard(claim.shard, waiting_since_ms);
    case Outcome::past_lease:
      return wait_for_span(first_shard, claim.time_ms, waiting_since_ms);
  }
}

struct Run {
  int64_t first_id;
  int64_t count;
};

// Up to `count` IDs with consecutive sequences. Call prepare() first.
Run issue(ShardRange shards, int64_t count) {
  bool gives_way = count > 1;
  for (int64_t waiting_since_ms = 0;; prepare()) {
    if (const auto problem = window.host.rights.range_problem(shards)) fail(*problem);
    const Claim claim = window.issue(shards, count, gives_way);
    if (claim.outcome == Outcome::claimed) [[likely]] {
      if (claim.behind_ms > 0) warn_of_rollback(claim);
      return {claim.first_id, claim.count};
    }
    wait_or_fail(claim, shards.first, waiting_since_ms);
    gives_way = false;
  }
}

// kNoId if the call is in any way unusual. The shard is the first argument, if `has_shard`.
[[gnu::always_inline]] inline int64_t issue_quickly(FunctionCallInfo fcinfo, bool has_shard) {
  const int64_t now_us = SystemClock::wall_us();
  if (XactReadOnly) return kNoId;
  int64_t shard = has_shard ? PG_GETARG_INT64(0) : settings.shard;
  if (!has_shard && shard < 0) [[unlikely]] {
    if (shard == kShardRange) return window.issue_quickly(settings.numbered_shards, now_us);
    if (shard == kShardAuto) shard = window.host.rights.auto_shard();
  }
  return window.host.rights.is_usable(shard) ? window.issue_quickly(shard, now_us) : kNoId;
}

[[gnu::noinline]] int64_t issue_one(FunctionCallInfo fcinfo, bool has_shard) {
  return issue(requested_shards(fcinfo, has_shard ? 0 : PG_NARGS()), 1).first_id;
}

[[gnu::noinline]] int64_t issue_slowly(FunctionCallInfo fcinfo) {
  return counting_refusals([&] { return issue_one(fcinfo, PG_NARGS() > 0); });
}

// Once for each place in a statement, as the server checks the function's own right.
[[gnu::always_inline]] inline void check_other_name(FunctionCallInfo fcinfo, bool has_shard) {
  if (fcinfo->flinfo->fn_extra != nullptr) [[likely]] {
    return;
  }
  require_right_to_generator(fcinfo->flinfo->fn_oid, has_shard);
  fcinfo->flinfo->fn_extra = fcinfo->flinfo;
}

void require_layout(const Layout& wanted, const Layout& actual) {
  if (wanted == actual) return;
  fail({ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
        psprintf("this database's layout is not \"%s\"", show_layout(wanted)),
        "Call snowflake_set_layout() with that layout before the first ID, or correct the call.",
        psprintf("It is \"%s\".", show_layout(actual))});
}

[[gnu::noinline]] int64_t issue_one_in(const Layout& layout, FunctionCallInfo fcinfo) {
  return counting_refusals([&] {
    // Before, since an ID would fix the wrong layout for good. After, since it may just have been
    // set.
    require_layout(layout, catalog().layout);
    const int64_t id = issue_one(fcinfo, PG_NARGS() > 1);
    require_layout(layout, window.grid().layout);
    return id;
  });
}

struct Batch {
  ShardRange shards;
  int64_t unclaimed;
  Run run;
  int64_t stride;
};

[[gnu::noinline]] Batch start_batch(FunctionCallInfo fcinfo) {
  const int64_t count = PG_GETARG_INT64(0);
  if (count < 0 || count > kMaxBatch) {
    fail({ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE,
          psprintf("batch count %s is out of range", show_number(count)),
          psprintf("Ask for 0 to %s IDs at a time.", show_number(kMaxBatch))});
  }
  return {requested_shards(fcinfo, 1), count, {}, 0};
}

[[gnu::noinline]] void refill(Batch& batch) {
  batch.run = counting_refusals([&] {
    prepare();
    return issue(batch.shards, std::min(batch.unclaimed, kMaxClaim));
  });
  batch.unclaimed -= batch.run.count;
  batch.stride = int64_t{1} << window.grid().layout.sequence_shift();
}

}  // namespace

SQL_FUNCTION(snowflake_nextval) {
  const int64_t id = issue_quickly(fcinfo, PG_NARGS() > 0);
  last_id = id != kNoId ? id : issue_slowly(fcinfo);
  PG_RETURN_INT64(last_id);
}

SQL_FUNCTION(snowflake_id) {
  check_other_name(fcinfo, PG_NARGS() > 0);
  return snowflake_nextval(fcinfo);
}

SQL_FUNCTION(snowflake_id_in_layout) {
  check_other_name(fcinfo, PG_NARGS() > 1);
  const Layout& layout = layout_arg(fcinfo, PG_NARGS() - 1);
  const bool fits = memcmp(&layout, &window.grid().layout, sizeof layout) == 0;
  const int64_t id = fits ? issue_quickly(fcinfo, PG_NARGS() > 1) : kNoId;
  last_id = id != kNoId ? id : issue_one_in(layout, fcinfo);
  PG_RETURN_INT64(last_id);
}

SQL_FUNCTION(snowflake_lastval) {
  if (last_id == kNoId) {
    fail({ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE, "this connection has not made an ID yet",
          "Call snowflake_nextval() first, or use INSERT ... RETURNING."});
  }
  PG_RETURN_INT64(last_id);
}

SQL_FUNCTION(snowflake_nextval_batch) {
  if (SRF_IS_FIRSTCALL()) {
    require_right_to_generator(fcinfo->flinfo->fn_oid, PG_NARGS() > 1);
    const Batch started = counting_refusals([&] { return start_batch(fcinfo); });
    FuncCallContext* call = SRF_FIRSTCALL_INIT();
    call->user_fctx = MemoryContextAlloc(call->multi_call_memory_ctx, sizeof(Batch));
    *static_cast<Batch*>(call->user_fctx) = started;
  }
  FuncCallContext* call = SRF_PERCALL_SETUP();
  Batch& batch = *static_cast<Batch*>(call->user_fctx);
  if (batch.run.count == 0) {
    if (batch.unclaimed == 0) SRF_RETURN_DONE(call);
    refill(batch);
  }
  last_id = batch.run.first_id;
  if (--batch.run.count > 0) batch.run.first_id += batch.stride;
  SRF_RETURN_NEXT(call, Int64GetDatum(last_id));
}

}  // namespace snowflake
