#include "core/generator.h"

#include "support.h"

namespace snowflake::testing {
namespace {

struct Generator {
  Shard shard{};
  Rules rules{Grid::of(kDefaultLayout)};
  Request request{5};
  ScriptedClock clock;

  Claim claim(int64_t count = 1) {
    return claim_ids(shard, rules, {request.shard, request.floor_ms, count, count > 1}, clock);
  }
  Claim claim_at(int64_t time_ms, int64_t count = 1) {
    clock.set_ms(time_ms);
    return claim(count);
  }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(generator, Generator)

BOOST_AUTO_TEST_CASE(a_spent_tick_waits_for_the_next) {
  clock.pass_us(300);
  for (int64_t sequence = 0; sequence < 1024; ++sequence) {
    BOOST_TEST(claim().first_id == kDefaultLayout.compose({kNowMs, 5, sequence}));
  }
  const Claim spent = claim();
  BOOST_TEST((spent.outcome == Outcome::wait_for_tick));
  BOOST_TEST(spent.wait_us == 700);
  BOOST_TEST(claim(2).wait_us > spent.wait_us, "single callers wake before a batch");

  clock.pass_us(700);
  BOOST_TEST(claim(5000).count == 1024);
  BOOST_TEST(shard.issued() == 2048);
  BOOST_TEST(shard.sequence_waits == 2);
}

BOOST_AUTO_TEST_CASE(only_a_quiet_tick_hands_on_its_sequence) {
  for (int64_t tick = 0; tick < 20; ++tick) BOOST_TEST(claim_at(kNowMs + tick, 1000).count == 1000);
  BOOST_TEST(kDefaultLayout.decode(claim_at(kNowMs + 20, 131).first_id).sequence == 0);
  BOOST_TEST(kDefaultLayout.decode(claim_at(kNowMs + 21).first_id).sequence == 3);
}

BOOST_AUTO_TEST_CASE(the_short_way_stays_inside_its_tick) {
  const Claim first = claim(1022);
  const OpenTick tick = OpenTick::of(kDefaultLayout, first);
  const auto quickly = [&](int64_t now_us) {
    return tick.holds(now_us) ? claim_in_tick(shard, 5, rules.grid, tick) : kNoId;
  };
  BOOST_TEST(quickly(clock.wall - 1) == kNoId);
  BOOST_TEST(quickly(clock.wall + 1000) == kNoId);
  BOOST_TEST(quickly(clock.wall) == first.first_id + 1022);
  BOOST_TEST(quickly(clock.wall + 999) == first.first_id + 1023);
  BOOST_TEST(quickly(clock.wall) == kNoId, "the tick is spent");
  claim_at(kNowMs + 1);
  BOOST_TEST(quickly(kNowMs * 1000) == kNoId, "the word has moved on");

  shard.word = Word::of(kNowMs - 1, 130).bits;
  shard.reset_statistics();
  BOOST_TEST(quickly(kNowMs * 1000) == first.first_id + 2, "a shard that is new to the tick");
  BOOST_TEST(shard.issued() == 1);
}

BOOST_AUTO_TEST_CASE(the_short_way_follows_a_lead_but_starts_none) {
  rules.max_lead_ms = 10;
  claim(1024);
  const Claim ahead = claim();
  const OpenTick tick = OpenTick::of(kDefaultLayout, ahead);
  BOOST_TEST(ahead.time_ms == kNowMs + 1);
  BOOST_TEST(
      (tick.holds(clock.wall) && !tick.holds(clock.wall - 1) && !tick.holds(clock.wall + 1000)));
  BOOST_TEST(claim_in_tick(shard, 5, rules.grid, tick) == ahead.first_id + 1);
  Shard idle{};
  BOOST_TEST(claim_in_tick(idle, 6, rules.grid, tick) == kNoId);
}

BOOST_AUTO_TEST_CASE(low_rates_spread_over_the_low_bits) {
  std::array<int, 16> buckets{};
  for (int64_t i = 0; i < 1600; ++i) ++buckets[claim_at(kNowMs + 2 * i).first_id % 16];
  for (const int count : buckets) BOOST_TEST(count == 100);
  BOOST_TEST(shard.issued() == 1600);
}

BOOST_AUTO_TEST_CASE(the_layout_has_two_ends) {
  BOOST_TEST((claim_at(kDefaultLayout.epoch_ms - 1).outcome == Outcome::before_epoch));
  BOOST_TEST(claim_at(kDefaultLayout.epoch_ms).first_id == 5 << 10);
  request.shard = 8191;
  const Claim last = claim_at(kDefaultLayout.end_ms() - 1, 1024);
  BOOST_TEST(last.first_id + (last.count - 1) == INT64_MAX);
  BOOST_TEST((claim().outcome == Outcome::time_used_up));
  BOOST_TEST((claim_at(kDefaultLayout.end_ms()).outcome == Outcome::time_used_up));
}

BOOST_AUTO_TEST_CASE(a_refusal_rewinds_nothing) {
  rules.policy = RollbackPolicy::refuse;
  claim_at(kNowMs + 100);
  const int64_t second = claim_at(kNowMs + 100).first_id;
  BOOST_TEST((claim_at(kNowMs + 99).outcome == Outcome::clock_behind));
  BOOST_TEST(claim_at(kNowMs + 100).first_id == second + 1);
}

BOOST_AUTO_TEST_CASE(wait_has_a_limit) {
  rules.policy = RollbackPolicy::wait;
  rules.max_wait_ms = 5000;
  claim();
  BOOST_TEST(claim_at(kNowMs - 5000).wait_us == 5'000'000);
  BOOST_TEST((claim_at(kNowMs - 5001).outcome == Outcome::clock_behind));
  BOOST_TEST(shard.clock_rollbacks == 1);
  BOOST_TEST(shard.largest_rollback_ms == 5001);
}

BOOST_AUTO_TEST_CASE(continue_takes_one_tick_per_real_tick) {
  claim(1024);
  BOOST_TEST(claim_at(kNowMs - 5000, 1024).time_ms == kNowMs + 1);
  BOOST_TEST((claim().outcome == Outcome::wait_for_tick));
  clock.pass_us(50'000);
  BOOST_TEST(claim(1024).time_ms == kNowMs + 2);
  BOOST_TEST((claim().outcome == Outcome::wait_for_tick));
}

BOOST_AUTO_TEST_CASE(a_delayed_caller_sees_no_rollback) {
  rules.policy = RollbackPolicy::refuse;
  bool is_delayed = true;
  clock.after_reading = [&] {
    if (!std::exchange(is_delayed, false)) return;
    clock.pass_us(50'000);
    claim();
  };
  BOOST_TEST(claim().first_id == kDefaultLayout.compose({kNowMs + 50, 5, 1}));
}

BOOST_AUTO_TEST_CASE(a_near_floor_is_waited_out_and_a_far_one_is_a_rollback) {
  rules.policy = RollbackPolicy::refuse;
  request.floor_ms = kNowMs + kHorizonStepMs;
  BOOST_TEST((claim().outcome == Outcome::wait_for_clock));
  BOOST_TEST((claim_at(kNowMs - 1).outcome == Outcome::clock_behind));
  rules.policy = RollbackPolicy::keep_going;
  BOOST_TEST(claim().time_ms == request.floor_ms);
}

BOOST_AUTO_TEST_CASE(a_lead_is_bounded_and_is_no_rollback) {
  rules.policy = RollbackPolicy::refuse;
  rules.max_lead_ms = 3;
  for (int64_t lead = 0; lead <= 3; ++lead) BOOST_TEST(claim(1024).time_ms == kNowMs + lead);
  BOOST_TEST((claim().outcome == Outcome::wait_for_tick));
  BOOST_TEST(shard.clock_rollbacks == 0);
}

BOOST_AUTO_TEST_CASE(limits_leave_the_word_alone) {
  rules.clock_limit_ms = kNowMs + 100;
  rules.lease_end_ms = kNowMs + 10;
  BOOST_TEST((claim_at(kNowMs + 101).outcome == Outcome::clock_jumped));
  BOOST_TEST((claim_at(kNowMs + 10).outcome == Outcome::past_lease));
  BOOST_TEST(claim_at(kNowMs).time_ms == kNowMs);
}

BOOST_AUTO_TEST_CASE(the_guard_tells_a_jump_from_time_passing) {
  ClockGuard guard{};
  guard.accept({kNowMs, 1000});
  const auto believes = [&](ClockReading now) {
    return now.wall_ms <= guard.limit_ms(now, 0, 60, 0);
  };
  BOOST_TEST(believes({kNowMs + 1'000'000, 1'001'000}));
  BOOST_TEST(!believes({kNowMs + 100, 1000}));
  guard.accept({kNowMs - 5000, 1000});
  BOOST_TEST(believes({kNowMs, 1000}), "a backward step can be corrected");
  guard.accept({kNowMs + 50, 1000});
  BOOST_TEST(believes({kNowMs + 100, 1000}), "accepted steps do not add up");

  guard.offset_ms = 0;
  BOOST_TEST(guard.limit_ms({kNowMs, 1000}, 0, 60, kNowMs - 1) == INT64_MAX, "a boot in 1970");
}

// Two databases with different layouts share the word, while the clock does anything.
BOOST_AUTO_TEST_CASE(ids_ascend_under_any_clock_history) {
  for_many_seeds([](Random& random) {
    Generator shared;
    std::array<std::pair<Rules, int64_t>, 2> databases;
    for (auto& [own, last_id] : databases) {
      Layout layout = random.layout();
      layout.epoch_ms = kNowMs - random.between(0, 10'000);
      own = {Grid::of(layout), static_cast<RollbackPolicy>(random.between(0, 2)), 100,
             random.between(0, 1) * 20};
      last_id = -1;
    }
    shared.request.shard = 0;
    int64_t issued = 0;
    for (int step = 0; step < 500; ++step) {
      shared.clock.pass_us(random.between(0, 1500));
      if (random.one_in(30)) shared.clock.wall += random.between(-50'000, 500'000);
      auto& [own, last_id] = random.pick(databases);
      shared.rules = own;
      const Claim made = shared.claim(random.between(1, 300));
      if (made.outcome != Outcome::claimed) continue;
      BOOST_TEST_REQUIRE(made.first_id > last_id);
      last_id = made.first_id + ((made.count - 1) << own.grid.layout.sequence_shift());
      BOOST_TEST_REQUIRE(own.grid.layout.decode(last_id).time_ms == made.time_ms);
      BOOST_TEST_REQUIRE(own.grid.layout.decode(last_id).shard == 0);
      issued += made.count;
    }
    BOOST_TEST(shared.shard.issued() == issued);
  });
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace snowflake::testing
