#include "support/clock.h"

#include <array>

#include "support/server.h"

namespace snowflake {

uint32_t wait_event(Wait reason) {
  static constexpr std::array kNames{"SnowflakeSequence", "SnowflakeClock", "SnowflakeStandby",
                                     "SnowflakeLease", "SnowflakeRegistry"};
  static std::array<uint32_t, kNames.size()> events;
  const auto index = static_cast<size_t>(reason);
  if (events[index] == 0) events[index] = WaitEventExtensionNew(kNames[index]);
  return events[index];
}

void sleep_for(int64_t duration_us, Wait reason) {
  constexpr int64_t kLongestNapMs = 100;
  if (duration_us < 2000) {
    // A latch times out in whole milliseconds, which would miss ticks.
    pgstat_report_wait_start(wait_event(reason));
    pg_usleep(duration_us);
    pgstat_report_wait_end();
  } else {
    (void)WaitLatch(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH,
                    std::min(duration_us / 1000, kLongestNapMs), wait_event(reason));
    ResetLatch(MyLatch);
  }
  CHECK_FOR_INTERRUPTS();
}

}  // namespace snowflake
