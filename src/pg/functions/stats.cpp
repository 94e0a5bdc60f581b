// The counters behind snowflake_stats.
#include "pg/lease/state.h"
#include "pg/state/shared_state.h"
#include "pg/support/values.h"

namespace snowflake {

SQL_FUNCTION(snowflake_shard_stats) {
  const Datum lease_end = TimestampTzGetDatum(to_timestamp(copy_lease_state().tenure.end_ms()));
  InitMaterializedSRF(fcinfo, 0);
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
