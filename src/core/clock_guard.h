// Tells a forward jump of the wall clock from time that really passed.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>

namespace snowflake {

// Takes an atomic, and returns by how much it rose.
inline int64_t raise_to(auto& value, int64_t at_least) noexcept {
  int64_t seen = value.load();
  while (seen < at_least && !value.compare_exchange_weak(seen, at_least)) {
  }
  return std::max<int64_t>(at_least - seen, 0);
}

// Read in this order, a delay between the two can only make the wall clock look slow.
struct ClockReading {
  int64_t wall_ms;
  int64_t monotonic_ms;

  // Changes only when the wall clock is stepped.
  int64_t offset_ms() const noexcept { return wall_ms - monotonic_ms; }
};

template <template <typename> typename Atomic>
struct BasicClockGuard {
  static constexpr int64_t kRoundingMs = 2;

  Atomic<int64_t> offset_ms;  // the highest that was believed

  // known_ms is a time that is known to have been reached.
  int64_t expected_ms(ClockReading now, int64_t known_ms) const noexcept {
    return std::max(offset_ms + now.monotonic_ms, known_ms);
  }

  // The latest believable wall time. A server that booted before epoch_ms, as in 1970, has nothing
  // to judge the correction by.
  int64_t limit_ms(ClockReading now, int64_t known_ms, int64_t max_jump_ms,
                   int64_t epoch_ms) const noexcept {
    const int64_t expected = expected_ms(now, known_ms);
    return max_jump_ms < 0 || expected < epoch_ms ? INT64_MAX
                                                  : expected + max_jump_ms + kRoundingMs;
  }

  // Returns the step that it took in. It never lowers the offset, so that correcting a backward
  // step is not a jump.
  int64_t accept(ClockReading now) noexcept { return raise_to(offset_ms, now.offset_ms()); }
};
using ClockGuard = BasicClockGuard<std::atomic>;

}  // namespace snowflake
