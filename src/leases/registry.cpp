// The registry's SQL functions.
#include "core/lease.h"
#include "core/shard_list.h"

#include "generator/catalog/catalog.h"
#include "generator/settings/settings.h"
#include "leases/etcd.h"
#include "leases/registry_store.h"
#include "support/values.h"

extern "C" {
#include "utils/multirangetypes.h"
}

namespace snowflake {
namespace {

constexpr int64_t kLongestPeriodMs = int64_t{SECS_PER_HOUR} * 1000;

void require_durable_write(const char* function) {
  PreventCommandDuringRecovery(function);
  PreventCommandIfReadOnly(function);
  // A grant must not be reported before it is on disk.
  if (synchronous_commit == SYNCHRONOUS_COMMIT_OFF) {
    (void)set_config_option("synchronous_commit", "on", PGC_USERSET, PGC_S_SESSION,
                            GUC_ACTION_LOCAL, true, 0, false);
  }
}

// Unset if one is no shard.
std::optional<std::span<ShardRange>> read_ranges(const MultirangeType* shards) {
  TypeCacheEntry* type = lookup_type_cache(INT4RANGEOID, TYPECACHE_RANGE_INFO);
  const std::span<ShardRange> ranges = palloc_arena().take<ShardRange>(shards->rangeCount);
  for (uint32 i = 0; i < ranges.size(); ++i) {
    RangeBound from;
    RangeBound to;
    multirange_get_bounds(type, shards, i, &from, &to);
    if (from.infinite || to.infinite || DatumGetInt32(from.val) < 0 ||
        DatumGetInt32(to.val) > kMaxShards) {
      return std::nullopt;
    }
    ranges[i] = {DatumGetInt32(from.val), DatumGetInt32(to.val) - 1};
  }
  return ranges;
}

LeaseRequest read_request(FunctionCallInfo fcinfo) {
  const auto wanted = read_ranges(PG_GETARG_MULTIRANGE_P(3));
  const int64_t period_ms = PG_GETARG_INT64(5);
  if (!wanted || period_ms < kRenewalIntervalMs || period_ms > kLongestPeriodMs) {
    fail({ERRCODE_INVALID_PARAMETER_VALUE,
          psprintf("cannot lease shards %s for %s ms",
                   OidOutputFunctionCall(F_MULTIRANGE_OUT, PG_GETARG_DATUM(3)),
                   show_number(period_ms)),
          "Shards are from 0 to 65535, and a period is from one second to one hour."});
  }
  const LeaseRequest request{to_holder_id(PG_GETARG_DATUM(0)),
                             to_holder_name(text_arg(fcinfo, 1)),
                             PG_GETARG_INT64(2),
                             *wanted,
                             PG_GETARG_BOOL(4),
                             period_ms,
                             PG_GETARG_INT64(6),
                             PG_GETARG_INT64(7)};
  if (request.holder == kNobody) {
    fail({ERRCODE_INVALID_PARAMETER_VALUE, "holder_id must not be the nil UUID",
          "Give each server a random UUID."});
  }
  for (const int64_t time_ms : {request.clock_ms, request.issued_below_ms}) {
    if (time_ms >= 0 && time_ms < kMaxRegistryMs) continue;
    fail({ERRCODE_INVALID_PARAMETER_VALUE,
          psprintf("time %s of a lease request is out of range", show_number(time_ms)),
          "Give milliseconds since 1970."});
  }
  return request;
}

}  // namespace

SQL_FUNCTION(snowflake_lease) {
  require_settings();
  require_durable_write("snowflake_lease()");
  const LeaseRequest request = read_request(fcinfo);
  const Decision decision = lease_from_tables(extension_schema(), request);
  if (decision.verdict == Verdict::out_of_date) {
    fail({ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
          psprintf("lease request %s of %s is out of date", show_number(request.number),
                   request.name.data()),
          "Number a holder's requests in ascending order."});
  }
  if (decision.verdict == Verdict::clock_contradicted) {
    const int64_t ahead_ms = registry_clock().now_ms - request.clock_ms;
    fail({kClockJumped,
          psprintf("the clock of the registry is %s s %s its holders",
                   show_number(std::abs(ahead_ms) / 1000), ahead_ms > 0 ? "ahead of" : "behind"),
          "Correct the clock that is wrong.",
          "The registry was promoted or restored, and needs the right time before it grants a "
          "lease."});
  }

  InitMaterializedSRF(fcinfo, 0);
  for (const LeaseRow& row : decision.rows) {
    add_row(
        fcinfo,
        {Int32GetDatum(row.shards.first), Int32GetDatum(row.shards.last),
         Int64GetDatum(row.start_ms), Int64GetDatum(row.end_ms), Int64GetDatum(row.fence_ms),
         Int64GetDatum(row.clock_offset_ms), Int64GetDatum(row.silent_ms),
         row.is_granted ? std::nullopt : std::optional{CStringGetTextDatum(row.held_by.data())}});
  }
  PG_RETURN_VOID();
}

SQL_FUNCTION(snowflake_revoke_lease) {
  const int64_t shard = PG_GETARG_INT64(0);
  const bool forget_future = PG_GETARG_BOOL(1);
  if (shard < 0 || shard >= kMaxShards) {
    fail({ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE,
          psprintf("shard %s is out of range", show_number(shard)),
          "Use a shard from 0 to 65535."});
  }
  const auto number = static_cast<int32_t>(shard);
  require_settings();
  if (!uses_etcd()) require_durable_write("snowflake_revoke_lease()");
  const Decision decision = uses_etcd()
                                ? revoke_in_etcd(number, forget_future)
                                : revoke_in_tables(extension_schema(), number, forget_future);
  if (decision.verdict == Verdict::not_leased) {
    fail({ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
          psprintf("shard %d is not leased in this registry", number),
          "Call this where snowflake_leases shows the lease."});
  }
  int64_t start_ms = decision.state.fence_ms;
  for (const ShardRun& run : decision.state.runs) {
    if (run.shards.first > shard || run.shards.last < shard) continue;
    start_ms = std::max(start_ms, run.start_ms);
  }
  PG_RETURN_TIMESTAMPTZ(to_timestamp(start_ms));
}

SQL_FUNCTION(snowflake_registry_leases) {
  require_settings();
  const RegistryState state = uses_etcd() ? leases_in_etcd() : leases_in_tables(extension_schema());
  InitMaterializedSRF(fcinfo, 0);
  for (const ShardRun& run : state.runs) {
    const Holder* holder = find_holder(state.holders, run.holder);
    if (holder == nullptr) continue;
    const Datum name = CStringGetTextDatum(holder->name.data());
    for (int32_t shard = run.shards.first; shard <= run.shards.last; ++shard) {
      add_row(fcinfo, {Int32GetDatum(shard), name, PointerGetDatum(holder->id.data()),
                       Int64GetDatum(run.start_ms), Int64GetDatum(holder->end_ms),
                       Int64GetDatum(holder->heard_ms), Int64GetDatum(holder->clock_offset_ms)});
    }
  }
  PG_RETURN_VOID();
}

}  // namespace snowflake
