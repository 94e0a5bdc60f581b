// Counts the calls of the generator that fail, by SQLSTATE, for the whole server.
#pragma once

#include "support/server.h"

namespace snowflake {

struct Tally {
  std::atomic<int> sqlstate;  // 0 while the slot is free
  std::atomic<int64_t> calls;
  std::atomic<TimestampTz> last_at;
};

using Tallies = std::array<Tally, 16>;

Tallies& tallies();

// For the error that is being handled. It cannot fail.
void count_refusal(Tallies& counted);

template <typename Action>
auto counting_refusals(Action action) {
  Tallies& counted = tallies();
  decltype(action()) result{};
  PG_TRY();
  result = action();
  PG_CATCH();
  count_refusal(counted);
  PG_RE_THROW();
  PG_END_TRY();
  return result;
}

}  // namespace snowflake
