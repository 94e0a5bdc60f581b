#include <thread>

#include "core/generator.h"

#include "support.h"

namespace snowflake::testing {
namespace {

// Every reading takes a microsecond, and every so often the wall clock loses 3 ms.
struct UnsteadyClock {
  std::atomic<int64_t> readings{0};

  int64_t monotonic_us() { return readings.fetch_add(1, std::memory_order_relaxed); }
  int64_t wall_us() {
    const int64_t now = monotonic_us();
    return kNowMs * 1000 + now - now / 20'000 * 3000;
  }
};

}  // namespace

BOOST_AUTO_TEST_CASE(many_threads_share_a_shard) {
  Shard shard{};
  UnsteadyClock clock;
  const Rules rules{Grid::of(kDefaultLayout)};
  std::array<std::vector<int64_t>, 16> received;
  {
    std::vector<std::jthread> threads;
    threads.reserve(received.size());
    for (std::vector<int64_t>& ids : received) {
      threads.emplace_back([&, &mine = ids, count = threads.size() % 4 + 1] {
        OpenTick tick{};
        while (mine.size() < 30'000) {
          const int64_t id =
              tick.holds(clock.wall_us()) ? claim_in_tick(shard, 7, rules.grid, tick) : kNoId;
          if (id != kNoId) mine.push_back(id);
          const Claim claim = claim_ids(shard, rules, {7, 0, static_cast<int64_t>(count)}, clock);
          for (int64_t i = 0; i < claim.count; ++i) mine.push_back(claim.first_id + i);
          if (claim.count > 0) tick = OpenTick::of(kDefaultLayout, claim);
        }
      });
    }
  }

  std::vector<int64_t> all;
  for (const std::vector<int64_t>& ids : received) {
    BOOST_TEST(std::is_sorted(ids.begin(), ids.end()));
    all.insert(all.end(), ids.begin(), ids.end());
  }
  std::sort(all.begin(), all.end());
  BOOST_TEST((std::adjacent_find(all.begin(), all.end()) == all.end()));
  BOOST_TEST(shard.issued() == std::ssize(all));
  BOOST_TEST(shard.clock_rollbacks > 0);
}

}  // namespace snowflake::testing
