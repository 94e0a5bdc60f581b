#include "tenure.h"

namespace snowflake {

void Tenure::accept(const Reservation& grant, int64_t sent_us, int64_t now_us) {
  const auto round_up = [&](int64_t ms) {
    return layout_.tick_start(std::clamp(ms, layout_.epoch_ms, layout_.end_ms()) + layout_.tick_ms -
                              1);
  };
  if (round_up(grant.end_ms) < (remaining_ms(now_us) > 0 ? spans_.back().end_ms : unused_ms_)) {
    throw ClockError(
        "the server's clock is behind this client's IDs\n"
        "Check that clock, or wait until it has caught up.");
  }
  // The server read its clock between the two, so a late reply does not set ours back.
  offset_us_ = std::clamp(offset_us_.value_or(INT64_MIN), grant.now_ms * 1000 - now_us,
                          (grant.now_ms + 1) * 1000 - sent_us);
  spans_.push_back({grant.shard, round_up(grant.start_ms), round_up(grant.end_ms)});
}

int64_t Tenure::remaining_ms(int64_t now_us) {
  if (spans_.empty()) return 0;
  int64_t reached_ms = std::max(clock_tick(now_us), unused_ms_);
  int64_t total_ms = 0;
  for (Span& span : spans_) {
    span.start_ms = std::max(span.start_ms, reached_ms);
    if (span.start_ms >= span.end_ms) continue;
    reached_ms = span.end_ms;
    total_ms += span.end_ms - span.start_ms;
  }
  std::erase_if(spans_, [](const Span& span) { return span.start_ms >= span.end_ms; });
  return total_ms;
}

int64_t Tenure::pause_us(int64_t now_us) const {
  if (clock_tick(now_us) != taken_at_ms_) return 0;
  return (*taken_at_ms_ + layout_.tick_ms) * 1000 - (now_us + *offset_us_);
}

std::optional<Fields> Tenure::take_tick(int64_t now_us) {
  if (remaining_ms(now_us) == 0) return std::nullopt;
  const Span& span = spans_.front();
  unused_ms_ = span.start_ms + layout_.tick_ms;
  taken_at_ms_ = clock_tick(now_us);
  return Fields{span.start_ms, span.shard, 0};
}

int64_t Tenure::clock_tick(int64_t now_us) const {
  // A span may start at the epoch, and lie ahead of the clock.
  const int64_t now_ms = (now_us + *offset_us_) / 1000;
  return now_ms < layout_.epoch_ms ? now_ms : layout_.tick_start(now_ms);
}

}  // namespace snowflake
