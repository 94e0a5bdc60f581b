// The counters behind snowflake_stats and snowflake_refusals.
#include "generator/leased.h"
#include "generator/memory/shared_state.h"
#include "generator/tally.h"
#include "support/clock.h"
#include "support/values.h"

namespace snowflake {

SQL_FUNCTION(snowflake_shard_stats) {
  const Datum lease_end = TimestampTzGetDatum(to_timestamp(copy_lease_state().tenure.end_ms()));
  InitMaterializedSRF(fcinfo, 0);
  for (int32 number = 0; number < kMaxShards; ++number) {
    const Shard& shard = shared_state().shards[number];
    const bool is_leased = shard.lease_start_ms != 0;
    if (Word{shard.word}.next_sequence() == 0 && shard.issued() == 0 &&
        shard.clock_rollbacks == 0 && shard.lease_losses == 0 && !is_leased) {
      continue;
    }
    // Before the clock. With no sequence used, it is the end of a span of the pool.
    const Word word{shard.word};
    const int64_t word_ms = word.next_sequence() > 0 ? word.time_ms() : 0;
    add_row(
        fcinfo,
        {Int32GetDatum(number), Int64GetDatum(shard.issued()), Int64GetDatum(shard.sequence_waits),
         Int64GetDatum(shard.clock_rollbacks), interval_datum(shard.largest_rollback_ms),
         is_leased ? std::optional{lease_end} : std::nullopt, Int64GetDatum(shard.lease_losses),
         interval_datum(std::max<int64_t>(word_ms - SystemClock::wall_ms(), 0))});
  }
  PG_RETURN_VOID();
}

SQL_FUNCTION(snowflake_refusal_stats) {
  InitMaterializedSRF(fcinfo, 0);
  for (const Tally& tally : tallies()) {
    if (tally.calls == 0) continue;
    add_row(fcinfo, {CStringGetTextDatum(unpack_sql_state(tally.sqlstate)),
                     Int64GetDatum(tally.calls), TimestampTzGetDatum(tally.last_at)});
  }
  PG_RETURN_VOID();
}

SQL_FUNCTION(snowflake_stats_reset) {
  for (Tally& tally : tallies()) tally.calls = 0;
  for (Shard& shard : shared_state().shards) shard.reset_statistics();
  PG_RETURN_VOID();
}

}  // namespace snowflake
