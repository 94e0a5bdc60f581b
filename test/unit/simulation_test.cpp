// Random histories over the core's rules. A call takes the steps of src/pg/generate.cpp and
// src/pg/window.cpp one at a time, and anything may happen between two of them.
#include <memory>
#include <set>

#include "core/generator.h"

#include "simulated_registry.h"
#include "support.h"

namespace snowflake::testing {
namespace {

struct Backend {
  enum class Next { call, claim, move_horizon, flush, leave };
  Next next = Next::call;
  bool is_running = false;  // further up the stack, descheduled

  int64_t generation = -1;
  int64_t floor_ms = 0;
  int64_t covered_ms = 0;
  int64_t renew_ms = 0;
  Horizon seen{};
  Claim claim{};
  OpenTick tick{};
  int64_t returned_before_call = -1;
};

// What a crash loses.
struct Memory {
  Shard shard{};
  int64_t holder = 0;
  int64_t generation = 0;
  int64_t issued_below_ms = 0;
  Horizon horizon{};
  Tenure tenure{};
  std::optional<std::optional<LeaseGrant>> answer_on_its_way;
  std::array<Backend, 3> backends{};
};

struct Server {
  std::shared_ptr<Memory> memory;
  StoredHorizon stored{};
  StoredHorizon flushed{};
  int64_t clock_error_ms = 0;
  int64_t cut_off_until_us = 0;  // from the registry
  int64_t last_returned = -1;
};

class Simulation {
 public:
  Simulation(Random& random, bool is_leased)
      : random_(random), is_leased_(is_leased), servers_(is_leased ? 3 : 1) {
    const std::array<uint16_t, 4> ticks{1, 1, 10, 1000};
    rules_ = {Grid::of({kNowMs - 1'000'007, random.pick(ticks), 41, 0, 2}),
              static_cast<RollbackPolicy>(random.one_in(2) ? 0 : random.between(1, 2)), 5000,
              random.one_in(3) ? 1500 : 0};
    for (Server& server : servers_) crash(server);
    for (int64_t& fault : faults_) fault = random.between(0, 8);
  }

  size_t run() {
    for (int i = 0; i < 6000; ++i) step();
    return ids_.size();
  }

 private:
  void step() {
    now_us_ += random_.between(0, random_.one_in(20) ? 600'000 : 400);
    Server& server = random_.pick(servers_);
    if (random_.one_in(40)) return inject_fault(server);
    if (is_leased_ && random_.one_in(8)) return run_worker(server);
    const std::shared_ptr<Memory> memory = server.memory;  // outlives a crash further down
    Backend& backend = random_.pick(memory->backends);
    if (std::exchange(backend.is_running, true)) return;
    run_backend(server, *memory, backend);
    backend.is_running = false;
  }

  void crash(Server& server) {
    server.stored = server.flushed;
    server.memory = std::make_shared<Memory>();
    server.memory->holder = ++lives_;
  }

  void inject_fault(Server& server) {
    switch (random_.pick(faults_)) {
      case 0:
        return crash(server);
      case 1:
        server.clock_error_ms = random_.between(-6000, 6000);
        return;
      case 2:
        server.clock_error_ms -= random_.between(0, 3);
        return;
      case 3:  // eviction
        server.memory->horizon = {};
        return;
      case 4:  // a restore
        server.stored.dumped_ms = now_us_ / 1000 + random_.between(-20'000, 2000);
        return;
      case 5:  // the WAL writer
        server.flushed = server.stored;
        return;
      case 6:
        return registry_.replicate();
      case 7:
        server.cut_off_until_us = now_us_ + random_.between(0, 2 * kSilenceMs) * 1000;
        return;
      default:
        if (random_.one_in(3)) registry_.fail_over(now_us_ / 1000);
    }
  }

  void run_worker(Server& server) {
    if (now_us_ < server.cut_off_until_us) return;
    Memory& memory = *server.memory;
    if (const auto answer = std::exchange(memory.answer_on_its_way, std::nullopt)) {
      if (random_.one_in(5)) return;  // lost
      const std::optional<LeaseGrant>& grant = *answer;
      const int64_t held_ms = memory.shard.lease_start_ms;
      if (grant && memory.tenure.renew(grant->end_ms, grant->fence_ms)) ++memory.generation;
      set_lease_start(memory,
                      grant ? start_after_grant(held_ms, grant->start_ms, grant->fence_ms) : 0);
      return;
    }
    const bool wants_shard = !random_.one_in(10);
    if (!wants_shard) set_lease_start(memory, 0);
    const int64_t now_ms = now_us_ / 1000;
    memory.answer_on_its_way =
        registry_.lease({memory.holder, wants_shard, random_.between(1000, 2 * kPeriodMs),
                         now_ms + server.clock_error_ms, memory.issued_below_ms},
                        now_ms);
  }

  static void set_lease_start(Memory& memory, int64_t start_ms) {
    if (memory.shard.lease_start_ms.exchange(start_ms) != start_ms) ++memory.generation;
  }

  void run_backend(Server& server, Memory& memory, Backend& backend) {
    using Next = Backend::Next;
    switch (std::exchange(backend.next, Next::claim)) {
      case Next::call:
        backend.returned_before_call = server.last_returned;
        return;
      case Next::claim:
        return claim(server, memory, backend);
      case Next::move_horizon:
        return move_horizon(server, memory, backend);
      case Next::flush:
        server.flushed = server.stored;
        backend.covered_ms = backend.seen.written_ms;
        backend.renew_ms = backend.seen.halfway_ms();
        backend.next = Next::leave;
        return;
      case Next::leave:
        if (backend.generation == memory.generation) deliver(server, backend);
    }
  }

  void claim(Server& server, Memory& memory, Backend& backend) {
    if (backend.generation != memory.generation) {
      memory.horizon.observe(server.stored);
      backend.generation = memory.generation;
      backend.floor_ms = memory.horizon.floor_ms;
      backend.covered_ms = backend.renew_ms = 0;
      backend.tick = {};
      return;
    }
    Rules rules = rules_;
    Request request{0, backend.floor_ms, random_.between(1, 3)};
    if (is_leased_) {
      if (memory.shard.lease_start_ms == 0) return;
      const Span span = memory.tenure.span_for(
          std::max(backend.claim.time_ms, now_us_ / 1000 + server.clock_error_ms));
      request.floor_ms =
          std::max({request.floor_ms, span.start_ms, memory.shard.lease_start_ms.load()});
      rules.lease_end_ms = span.end_ms;
    }

    ScriptedClock clock;
    const auto tell_time = [&] {
      clock.wall = now_us_ + server.clock_error_ms * 1000;
      clock.monotonic = now_us_;
    };
    tell_time();
    clock.after_reading = [&] {
      for (int64_t n = random_.one_in(10) ? random_.between(1, 30) : 0; n > 0; --n) step();
      tell_time();
    };
    if (memory.shard.lease_start_ms <= backend.tick.start_ms && random_.one_in(2)) {
      const int64_t id = claim_in_tick(memory.shard, 0, rules.grid, backend.tick, clock.wall_us());
      if (id == kNoId) return;
      backend.claim = {Outcome::claimed, 0, backend.tick.start_ms, 0, 0, id, 1};
      backend.next = Backend::Next::leave;
      return;
    }
    backend.claim = claim_ids(memory.shard, rules, request, clock);
    if (backend.claim.outcome != Outcome::claimed) return;
    backend.next = backend.claim.time_ms >= backend.renew_ms ? Backend::Next::move_horizon
                                                             : Backend::Next::leave;
  }

  static void move_horizon(Server& server, Memory& memory, Backend& backend) {
    const int64_t time_ms = backend.claim.time_ms;
    Horizon& horizon = memory.horizon;
    horizon.observe(server.stored);
    if (horizon.must_move(server.stored, time_ms)) {
      horizon.written_ms = next_horizon(server.stored, time_ms);
      server.stored = {horizon.written_ms, horizon.written_ms};
    }
    memory.issued_below_ms =
        std::max({memory.issued_below_ms, horizon.floor_ms, horizon.written_ms});
    backend.seen = horizon;
    if (horizon.floor_ms > backend.floor_ms) {
      backend.generation = -1;
    } else {
      backend.next = time_ms >= backend.covered_ms ? Backend::Next::flush : Backend::Next::leave;
    }
  }

  void deliver(Server& server, Backend& backend) {
    const Claim& claim = backend.claim;
    BOOST_TEST_REQUIRE(claim.first_id > backend.returned_before_call, "an inversion");
    for (int64_t id = claim.first_id; id < claim.first_id + claim.count; ++id) {
      BOOST_TEST_REQUIRE(ids_.insert(id).second, "a duplicate");
      server.last_returned = std::max(server.last_returned, id);
    }
    if (claim.behind_ms == 0) backend.tick = OpenTick::of(rules_.grid.layout, claim.time_ms);
    backend.next = Backend::Next::call;
  }

  Random& random_;
  bool is_leased_;
  std::vector<Server> servers_;
  // Each history has its own mix, since one fault can hide another: a crash hides a stale lease.
  std::array<int64_t, 12> faults_{};
  Rules rules_{};
  SimulatedRegistry registry_;
  int64_t now_us_ = kNowMs * 1000;
  int64_t lives_ = 0;
  std::set<int64_t> ids_;
};

void simulate(bool is_leased) {
  size_t ids = 0;
  size_t histories = 0;
  for_many_seeds([&](Random& random) {
    ids += Simulation(random, is_leased).run();
    ++histories;
  });
  BOOST_TEST((histories < 100 || ids > 50 * histories), "too few IDs to prove anything: " << ids);
}

}  // namespace

BOOST_AUTO_TEST_SUITE(simulation)

BOOST_AUTO_TEST_CASE(one_server) { simulate(false); }

BOOST_AUTO_TEST_CASE(three_servers_lease_one_shard) { simulate(true); }

BOOST_AUTO_TEST_SUITE_END()

}  // namespace snowflake::testing
