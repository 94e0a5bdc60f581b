// The spans that a client holds, and its clock. Every now_us is monotonic.
#pragma once

#include <vector>

#include "snowflake/client.h"

namespace snowflake {

class Tenure {
 public:
  explicit Tenure(const Layout& layout) : layout_(layout), unused_ms_(layout.epoch_ms) {}

  const Layout& layout() const { return layout_; }
  void accept(const Reservation& grant, int64_t sent_us, int64_t now_us);
  void drop_spans() { spans_.clear(); }

  // Drops the spans that are used up or past, and adds up the rest.
  int64_t remaining_ms(int64_t now_us);

  // One tick is taken in each tick of the clock, so that a burst cannot eat the span.
  int64_t pause_us(int64_t now_us) const;
  std::optional<Fields> take_tick(int64_t now_us);
  int64_t tick_ends_at_us() const { return unused_ms_ * 1000 - *offset_us_; }

 private:
  struct Span {
    int64_t shard;
    int64_t start_ms;
    int64_t end_ms;
  };

  int64_t clock_tick(int64_t now_us) const;

  Layout layout_;
  std::vector<Span> spans_;           // on tick boundaries, in the order of their ends
  std::optional<int64_t> offset_us_;  // the server's clock less ours
  int64_t unused_ms_;                 // only grows, so no tick is taken twice
  std::optional<int64_t> taken_at_ms_;
};

}  // namespace snowflake
