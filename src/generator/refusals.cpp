#include "generator/refusals.h"

#include "generator/memory/shared_state.h"
#include "generator/settings/settings.h"
#include "support/clock.h"
#include "support/values.h"

namespace snowflake {

void require_writable(const char* function) {
  if (RecoveryInProgress()) {
    fail({ERRCODE_READ_ONLY_SQL_TRANSACTION, psprintf("cannot execute %s on a standby", function),
          "Call it on the primary."});
  }
  if (XactReadOnly) {
    fail({ERRCODE_READ_ONLY_SQL_TRANSACTION,
          psprintf("cannot execute %s in a read-only transaction", function),
          "Call it in a read-write transaction."});
  }
}

Problem shard_out_of_range(const char* shard, int64_t shard_count) {
  return {ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE, psprintf("shard %s is out of range", shard),
          psprintf("Use a shard from 0 to %s.", show_number(shard_count - 1))};
}

Problem id_out_of_range(int64_t id, int64_t last_id) {
  return {ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE, psprintf("ID %s is out of range", show_number(id)),
          id < 0 ? "Snowflake IDs are never negative."
                 : psprintf("This layout's IDs end at %s. Check whether the ID has another layout.",
                            show_number(last_id))};
}

Problem before_epoch(int64_t now_ms, const Layout& layout) {
  return {kClockBehind,
          psprintf("the clock is %s before the layout's epoch",
                   show_duration(Grid::of(layout).start_ms - now_ms)),
          "Correct the server's clock.",
          psprintf("The clock reads %s. The epoch is %s.", show_time(now_ms),
                   show_time(layout.epoch_ms))};
}

Problem time_used_up(int64_t now_ms, const Grid& grid) {
  return {ERRCODE_SEQUENCE_GENERATOR_LIMIT_EXCEEDED,
          psprintf("the layout's time is used up at %s", show_time(grid.end_ms)),
          "If the clock is wrong, correct it. If not, new IDs need a layout that lasts longer.",
          psprintf("The clock reads %s.", show_time(now_ms))};
}

Problem clock_behind(int64_t now_ms, int64_t behind_ms) {
  return {kClockBehind,
          psprintf("the clock is %s behind the IDs already made", show_duration(behind_ms)),
          "Correct the clock, or wait for it to catch up. With snowflake.on_clock_rollback = "
          "continue, IDs stay unique meanwhile.",
          psprintf("The clock reads %s. The next ID has the time %s.%s", show_time(now_ms),
                   show_time(now_ms + behind_ms),
                   uses_leases() ? " A lease starts ahead of the clock after a crash or a failover."
                                 : "")};
}

Problem clock_jumped(int64_t known_ms) {
  const ClockReading now = SystemClock::reading();
  const int64_t expected_ms = shared_state().clock_guard.expected_ms(now, known_ms);
  return {kClockJumped,
          psprintf("the clock has jumped %s ahead", show_duration(now.wall_ms - expected_ms)),
          "Correct the clock. If it is right, make one ID with snowflake.max_clock_jump = -1.",
          psprintf("The clock reads %s, where %s was expected.", show_time(now.wall_ms),
                   show_time(expected_ms))};
}

}  // namespace snowflake
