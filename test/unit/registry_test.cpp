#include "core/registry.h"

#include <map>
#include <string>

#include "simulated_registry.h"
#include "support.h"

namespace snowflake::testing {
namespace {

constexpr int64_t kReachMs = kPeriodMs + kLeaseSlackMs;
constexpr int64_t kDayMs = 86'400'000;

struct Registry {
  MemoryStore store;
  int64_t now_ms = kNowMs;
  int64_t requests = 0;
  Verdict verdict{};

  // What the next requests say besides their shards.
  bool pick_one = false;
  int64_t clock_error_ms = 0;
  int64_t most_lag_ms = 0;
  int64_t issued_below_ms = 0;

  std::vector<LeaseRow> ask(int64_t holder, const std::vector<ShardRange>& wanted) {
    const LeaseRequest request{
        holder_id(holder), {}, ++requests, wanted, pick_one, kPeriodMs, now_ms + clock_error_ms,
        issued_below_ms};
    HeapArena arena;
    const Decision decision = decide(store.read(), request, clock(), arena);
    check_against_own_part(request, decision);
    keep(decision);
    return {decision.rows.begin(), decision.rows.end()};
  }

  void revoke(int32_t shard, bool forget_future) {
    HeapArena arena;
    keep(snowflake::revoke(store.read(), shard, forget_future, clock(), arena));
  }

  RegistryClock clock() const { return {now_ms, 0, kPeriodMs, most_lag_ms}; }

  void keep(const Decision& decision) {
    BOOST_TEST_REQUIRE(is_sound(decision.state));
    verdict = decision.verdict;
    store.write(decision.state);
  }

  // The stores' short way must come to the same.
  void check_against_own_part(const LeaseRequest& request, const Decision& whole) const {
    MemoryStore own = store;
    std::erase_if(own.holders, [&](const Holder& h) { return h.id != request.holder; });
    std::erase_if(own.runs, [&](const ShardRun& run) { return run.holder != request.holder; });
    if (!is_plain_renewal(own.read(), request)) return;
    HeapArena arena;
    const Decision part = decide(own.read(), request, clock(), arena);
    BOOST_TEST_REQUIRE(part.rows.size() == whole.rows.size());
    BOOST_TEST_REQUIRE(std::ranges::equal(whole.state.runs, store.runs));
    BOOST_TEST_REQUIRE(
        (part.state.holders[0] == *find_holder(whole.state.holders, request.holder)));
  }
};

std::string show(const std::vector<LeaseRow>& rows) {
  std::string text;
  for (const LeaseRow& row : rows) {
    text += (row.is_granted ? " +" : " -") + std::to_string(row.shards.first) + ".." +
            std::to_string(row.shards.last);
  }
  return text;
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(registry, Registry)

BOOST_AUTO_TEST_CASE(every_wanted_shard_is_answered) {
  BOOST_TEST(show(ask(1, {{3, 4}, {65'535, 65'535}})) == " +3..4 +65535..65535");
  BOOST_TEST(show(ask(2, {{0, 65'535}})) == " +0..2 -3..4 +5..65534 -65535..65535");
  BOOST_TEST(store.runs.size() == 4U);
}

BOOST_AUTO_TEST_CASE(a_successor_starts_where_a_silent_span_ends) {
  const int64_t end_ms = ask(1, {{0, 9}})[0].end_ms;
  now_ms += kSilenceMs;
  BOOST_TEST(show(ask(2, {{5, 5}})) == " -5..5");
  now_ms += 1;
  BOOST_TEST(ask(2, {{5, 5}})[0].start_ms == end_ms);
  BOOST_TEST(store.holders.size() == 1U);
}

BOOST_AUTO_TEST_CASE(what_is_given_back_starts_above_its_ids) {
  ask(1, {{0, 9}});
  issued_below_ms = kNowMs + 7;
  ask(1, {});
  BOOST_TEST(store.holders.empty());
  BOOST_TEST(ask(2, {{0, 9}})[0].start_ms == kNowMs + 7);
}

BOOST_AUTO_TEST_CASE(a_late_request_changes_nothing) {
  ask(1, {{0, 0}});
  --requests;
  ask(1, {});
  BOOST_TEST((verdict == Verdict::out_of_date && store.holders.size() == 1));
}

BOOST_AUTO_TEST_CASE(auto_takes_the_shard_that_can_issue_soonest) {
  ask(1, {{0, 0}});
  revoke(0, false);
  ask(2, {{1, 1}});
  pick_one = true;
  BOOST_TEST(show(ask(3, {{0, 2}})) == " +2..2");
  BOOST_TEST(show(ask(3, {{0, 2}})) == " +2..2");
  BOOST_TEST(show(ask(1, {{0, 2}})) == " -0..0 -1..1 -2..2");
  BOOST_TEST(show(ask(4, {{0, 2}})) == " +0..0");
}

BOOST_AUTO_TEST_CASE(many_silent_holders_are_succeeded_in_steps) {
  for (int32_t shard = 0; shard < 70; ++shard) ask(shard + 1, {{shard, shard}});
  now_ms += kSilenceMs + 1;
  ask(100, {{0, 69}});
  BOOST_TEST(store.holders.size() == 71 - kMaxOthersChanged);
  BOOST_TEST(show(ask(100, {{0, 69}})) == " +0..69");
}

BOOST_AUTO_TEST_CASE(a_holder_whose_record_is_lost_may_still_have_a_span) {
  ask(1, {{0, 0}});
  store.holders.clear();
  BOOST_TEST(ask(2, {{0, 0}})[0].start_ms == kNowMs + kReachMs);
}

BOOST_AUTO_TEST_CASE(a_clock_that_is_read_too_low_lowers_no_fence) {
  const int64_t end_ms = ask(1, {{0, 0}})[0].end_ms;
  most_lag_ms = 999;
  now_ms -= most_lag_ms;
  store.holders.clear();
  BOOST_TEST(ask(2, {{0, 0}})[0].start_ms == end_ms);
  store.needs_fence = true;
  BOOST_TEST(ask(3, {{1, 1}})[0].start_ms == end_ms);
  revoke(1, true);
  BOOST_TEST(store.fence_ms == end_ms);
}

BOOST_AUTO_TEST_CASE(no_fence_is_set_from_a_contradicted_clock) {
  ask(1, {{0, 0}});
  store.needs_fence = true;
  for (const int64_t error_ms : {50 * 60'000, -50 * 60'000}) {
    now_ms = kNowMs + error_ms;
    clock_error_ms = -error_ms;
    ask(1, {{0, 0}});
    BOOST_TEST((verdict == Verdict::clock_contradicted && store.needs_fence));
  }
  now_ms = kNowMs + 1000;  // the record bears it out, though the asker does not
  BOOST_TEST(ask(2, {{1, 1}})[0].start_ms == now_ms + kReachMs);
}

BOOST_AUTO_TEST_CASE(a_revoked_holder_never_gets_the_shard_again) {
  const int64_t end_ms = ask(1, {{0, 2}})[0].end_ms;
  revoke(1, false);
  BOOST_TEST(show(ask(1, {{0, 2}})) == " +0..0 -1..1 +2..2");
  BOOST_TEST(ask(2, {{1, 1}})[0].start_ms == end_ms);
  ask(2, {});
  BOOST_TEST(show(ask(1, {{1, 1}})) == " -1..1");
  revoke(1, true);
  BOOST_TEST((verdict == Verdict::not_leased));
}

BOOST_AUTO_TEST_CASE(a_future_that_a_wrong_clock_made_can_be_forgotten) {
  now_ms += kDayMs;
  store.needs_fence = true;
  ask(1, {{0, 0}});
  now_ms = kNowMs;
  revoke(0, true);
  BOOST_TEST(store.fence_ms == kNowMs + kReachMs);
  const LeaseRow row = ask(1, {{0, 0}})[0];
  BOOST_TEST((row.is_granted && row.start_ms == kNowMs + kReachMs));
}

BOOST_AUTO_TEST_CASE(overlapping_runs_are_unsound) {
  store.runs = {{{0, 5}, kNobody, 1, kNobody}, {{5, 6}, kNobody, 2, kNobody}};
  BOOST_TEST(!is_sound(store.read()));
}

BOOST_AUTO_TEST_CASE(spans_of_a_shard_never_overlap) {
  for_many_seeds([](Random& random) {
    Registry tried;
    std::map<std::pair<int32_t, int64_t>, int64_t> ends;  // by shard and holder: what it may use
    std::array<std::vector<ShardRange>, 5> wishes;
    for (int step = 0; step < 60; ++step) {
      tried.now_ms += random.between(0, 2500);
      if (random.one_in(10)) tried.revoke(static_cast<int32_t>(random.between(0, 9)), false);
      const int64_t holder = random.between(1, 4);
      std::vector<ShardRange>& wanted = wishes[holder];
      if (random.one_in(2)) wanted.clear();
      for (int32_t first = wanted.empty() ? 0 : 10; first < 10; first += 2) {
        const auto last = static_cast<int32_t>(random.between(first, 9));
        if (random.one_in(2)) wanted.push_back({std::exchange(first, last), last});
      }
      tried.pick_one = random.one_in(5);
      tried.issued_below_ms = tried.now_ms + random.between(0, 1000);
      const std::vector<LeaseRow> rows = tried.ask(holder, wanted);

      for (auto& [key, end_ms] : ends) {
        if (key.second == holder) end_ms = std::min(end_ms, tried.issued_below_ms);
      }
      for (const LeaseRow& row : rows) {
        for (int32_t shard = row.shards.first; row.is_granted && shard <= row.shards.last;
             ++shard) {
          for (const auto& [key, end_ms] : ends) {
            if (key.first != shard || key.second == holder || end_ms <= row.start_ms) continue;
            BOOST_FAIL("two holders have the same time");
          }
          ends[{shard, holder}] = row.end_ms;
        }
      }
    }
  });
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace snowflake::testing
