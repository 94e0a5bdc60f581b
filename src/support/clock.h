// The machine's clocks, and waiting on them.
#pragma once

#include <sys/time.h>

#include <cstdint>
#include <ctime>

#include "core/clock_guard.h"

namespace snowflake {

struct SystemClock {
  // glibc binds gettimeofday straight to the kernel's code; clock_gettime has a wrapper.
  static int64_t wall_us() noexcept {
    timeval now;
    gettimeofday(&now, nullptr);
    return int64_t{now.tv_sec} * 1'000'000 + now.tv_usec;
  }
  static int64_t monotonic_us() noexcept {
    timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return int64_t{now.tv_sec} * 1'000'000 + now.tv_nsec / 1000;
  }
  static int64_t wall_ms() noexcept { return wall_us() / 1000; }
  static int64_t monotonic_ms() noexcept { return monotonic_us() / 1000; }
  static ClockReading reading() noexcept { return {wall_ms(), monotonic_ms()}; }
};

enum class Wait { sequence, clock, standby, lease, registry };

uint32_t wait_event(Wait reason);

// Can be cancelled. Returns early from a long wait, so that the caller looks at the clock again.
void sleep_for(int64_t duration_us, Wait reason);

}  // namespace snowflake
