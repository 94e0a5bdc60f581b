// Gives the registry's SQL the lease rules, which live in the core so that the simulation runs
// them.
#include "pg/support/clock.h"
#include "pg/support/settings.h"
#include "pg/support/shared_state.h"
#include "pg/support/values.h"

namespace snowflake {

SQL_FUNCTION(snowflake_lease_terms) {
  const int64_t period_ms = PG_GETARG_INT64(0);
  const int64_t position_ms = PG_GETARG_INT64(1);
  const int64_t now_ms = SystemClock::wall_ms();
  const int64_t latest_end_ms = latest_span_end(now_ms, settings.lease_period_ms);

  // The first request since a start or a promotion, as a standby serves none.
  std::atomic<int64_t>& since_ms = shared_state().registry_since_ms;
  if (since_ms == 0) since_ms = SystemClock::monotonic_ms();
  const int64_t serving_since_ms = now_ms - (SystemClock::monotonic_ms() - since_ms);

  return make_row(fcinfo,
                  {Int64GetDatum(now_ms), Int64GetDatum(silent_before(now_ms, serving_since_ms)),
                   Int64GetDatum(latest_end_ms),
                   Int64GetDatum(granted_span_end(latest_end_ms, position_ms, period_ms))});
}

}  // namespace snowflake
