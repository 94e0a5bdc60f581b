// The rules of leases. A lease is a span of ID time, and the spans of one shard never overlap,
// so uniqueness depends on no holder's clock and on no message arriving in time.
#pragma once

#include <algorithm>
#include <cstdint>

namespace snowflake {

inline constexpr int64_t kRenewalIntervalMs = 1000;
// Added to every span, so that a whole period is left when the next renewal fails.
inline constexpr int64_t kLeaseSlackMs = 2 * kRenewalIntervalMs;
inline constexpr int64_t kSilenceMs = 5 * kRenewalIntervalMs;
// Clocks that differ by more than this contradict each other.
inline constexpr int64_t kClockToleranceMs = 10'000;

// The registry's side. now_ms is always the registry's clock.

// No span granted up to now ends later, whatever period its holder asked for. A registry that may
// have lost grants makes this its fence, and vouches for no time below it.
inline int64_t latest_span_end(int64_t now_ms, int64_t registry_period_ms) noexcept {
  return now_ms + registry_period_ms + kLeaseSlackMs;
}

// position_ms is how far the holder's IDs have come. Both clocks must be wrong to move a span
// far ahead.
inline int64_t granted_span_end(int64_t latest_end_ms, int64_t position_ms,
                                int64_t holder_period_ms) noexcept {
  return std::min(latest_end_ms, position_ms + holder_period_ms + kLeaseSlackMs);
}

// A holder last heard before this time can be succeeded. The registry's own downtime does not
// count as silence.
inline int64_t silent_before(int64_t now_ms, int64_t serving_since_ms) noexcept {
  return now_ms - serving_since_ms >= kSilenceMs ? now_ms - kSilenceMs : 0;
}

// The holder's side.

// Whether a span reaches further than any clock or ID explains, as after a moment in which the
// holder and the registry were both ahead. position_ms is the latest of them all. The holder then
// gives its shards back and asks anew, or a crash would leave its successor to wait out the span.
inline bool has_unused_future(int64_t end_ms, int64_t position_ms, int64_t period_ms) noexcept {
  return end_ms > latest_span_end(position_ms, period_ms) + kClockToleranceMs;
}

struct Span {
  int64_t start_ms;
  int64_t end_ms;
};

// The ID time that a holder has, on each of its shards from that shard's own start.
class Tenure {
 public:
  // Returns whether time that was ours is ours no more.
  bool renew(int64_t end_ms, int64_t fence_ms) noexcept {
    // The operator has lowered the fence. To know nothing is always safe.
    if (fence_ms < current_.start_ms) {
      *this = {};
      current_ = {fence_ms, std::max(end_ms, fence_ms)};
      return true;
    }
    // What lies between our end and the fence may be another's, by a grant that was lost.
    if (fence_ms > current_.end_ms) {
      before_fence_ = current_;
      current_ = {fence_ms, fence_ms};
    }
    const int64_t old_end_ms = current_.end_ms;
    current_.end_ms = std::max(end_ms, current_.start_ms);
    return current_.end_ms < old_end_ms;
  }

  // The span in which to issue an ID of this time, or as soon after it as may be.
  Span span_for(int64_t time_ms) const noexcept {
    return time_ms < before_fence_.end_ms ? before_fence_ : current_;
  }

  int64_t start_ms() const noexcept { return current_.start_ms; }
  int64_t end_ms() const noexcept { return current_.end_ms; }

 private:
  Span before_fence_;
  Span current_;
};

// A shard's start after a grant. held_start_ms is its start so far, or 0 if it was not held. Only
// a holder that the registry's record agrees with has had the time before the fence.
inline int64_t start_after_grant(int64_t held_start_ms, int64_t granted_start_ms,
                                 int64_t fence_ms) noexcept {
  const int64_t start_ms = std::max(granted_start_ms, int64_t{1});
  return start_ms == held_start_ms ? start_ms : std::max(start_ms, fence_ms);
}

}  // namespace snowflake
