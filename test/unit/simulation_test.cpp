// Random histories of the window that the server runs. Any process may stop before any of its
// shared reads and writes, for a moment or for seconds, while the others and the faults go on.
#include <set>

#include "simulated_registry.h"
#include "simulated_server.h"

namespace snowflake::testing {
namespace {

// Servers compete for these, which calls use as a range and one by one. Each server also has a
// shard of its own, which moves its horizon.
constexpr ShardRange kContested{0, 2};

size_t spills = 0;  // IDs that a range took from another shard than its first

struct Process {
  Fiber fiber;
  Window<SimulatedHost> window;
  int64_t stalled_until_us = 0;
};

enum Role : size_t { kWorker, kAdministrator, kFirstBackend };

struct Server : Machine {
  std::array<Process, kFirstBackend + 3> processes;
  int32_t own_shard = 0;
  int64_t holder = 0;
  int64_t cut_off_until_us = 0;  // from the registry

  // What its callers have been promised.
  std::array<int64_t, 8> last_returned{};
  int64_t last_of_range = 0;
  int64_t fastest_clock_ms = 0;  // the largest clock_error_ms so far
  int64_t advanced_to_ms = 0;
  int64_t given_back_from_ms = INT64_MAX;
};

class Simulation : World {
 public:
  Simulation(Random& chance, bool is_leased) : World{chance, {}}, servers_(is_leased ? 3 : 1) {
    const std::array<uint16_t, 4> ticks{1, 1, 10, 1000};
    const Rules rules{Grid::of({kNowMs - 1'000'007, random.pick(ticks), 41, 3, 2}),
                      static_cast<RollbackPolicy>(random.one_in(2) ? 0 : random.between(1, 2)),
                      5000, random.one_in(3) ? 1500 : 0};
    configuration = {rules, random.one_in(4) ? 4000 : -1, is_leased};
    Fiber::preempts = [this, rarity = random.between(2, 12)] { return random.one_in(rarity); };
    for (Server& server : servers_) {
      server.own_shard = kContested.last + 1 + static_cast<int32_t>(&server - servers_.data());
      crash(server);
    }
    for (int64_t& fault : faults_) fault = random.between(0, 9);
  }

  size_t run() {
    for (int i = 0; i < 8000 && broken_ == nullptr; ++i) step();
    BOOST_TEST_REQUIRE(!broken_, (broken_ != nullptr ? broken_ : ""));
    return ids_.size();
  }

 private:
  void step() {
    now_us += random.between(0, random.one_in(60) ? 600'000 : 200);
    Server& server = random.pick(servers_);
    if (random.one_in(120)) return inject_fault(server);
    const auto role = static_cast<size_t>(random.between(0, std::ssize(server.processes) - 1));
    Process& process = server.processes[role];
    if (now_us < process.stalled_until_us) return;
    process.fiber.resume();
    if (std::exchange(process.window.host.is_canceled, false)) start(server, role);
    if (random.one_in(100)) process.stalled_until_us = now_us + random.between(0, 2'500'000);
  }

  void start(Server& server, size_t role) {
    Process& process = server.processes[role];
    process.fiber.start([this, &server, &process, role] {
      for (;; Fiber::yield()) {
        if (role >= kFirstBackend) call(server, process.window);
        if (role == kAdministrator && advances_) advance(server, process.window.host);
        if (role == kWorker && configuration.is_leased) renew(server);
      }
    });
  }

  void crash(Server& server) {
    server.written = server.flushed;
    server.memory = std::make_unique<Memory>();
    server.memory->shards[server.own_shard].lease_start_ms = 1;
    server.memory->clock_guard.offset_ms = server.clock_error_ms;
    server.holder = ++lives_;
    server.given_back_from_ms = INT64_MAX;
    for (size_t role = 0; role < server.processes.size(); ++role) {
      server.processes[role].window = {};
      server.processes[role].window.host = {this, &server};
      start(server, role);
    }
  }

  void inject_fault(Server& server) {
    switch (random.pick(faults_)) {
      case 0:
        return crash(server);
      case 1:
        server.clock_error_ms = random.between(-6000, 6000);
        server.fastest_clock_ms = std::max(server.fastest_clock_ms, server.clock_error_ms);
        return;
      case 2:
        server.clock_error_ms -= random.between(0, 3);
        return;
      case 3:  // eviction
        if (!server.memory->is_locked) server.memory->known = {};
        return;
      case 4:  // a restore
        server.written.horizon.dumped_ms = now_us / 1000 + random.between(-20'000, 2000);
        return;
      case 5:  // the WAL writer
        server.flushed = server.written;
        return;
      case 6:
        return registry_.replicate();
      case 7:
        server.cut_off_until_us = now_us + random.between(0, 2 * kSilenceMs) * 1000;
        return;
      case 8:
        random.pick(server.processes).window.host.has_news = true;
        return;
      default:
        if (random.one_in(3)) registry_.fail_over(now_us / 1000);
    }
  }

  ShardRange pick_shards(const Server& server) {
    if (random.one_in(4)) return {server.own_shard, server.own_shard};
    if (uses_range_ && !random.one_in(5)) return kContested;
    const auto shard = static_cast<int32_t>(uses_range_ ? random.between(0, kContested.last) : 0);
    return {shard, shard};
  }

  void call(Server& server, Window<SimulatedHost>& window) {
    const ShardRange shards = pick_shards(server);
    const bool is_range = shards == kContested;
    const int64_t count = random.one_in(2) ? 1 : random.between(1, 3);
    const std::array returned_before = server.last_returned;
    const int64_t range_before = is_range ? server.last_of_range : 0;
    const int64_t advanced_to_ms = server.advanced_to_ms;

    int64_t id = kNoId;
    if (count == 1) {
      const int64_t wall_us = window.host.wall_us();
      id = is_range ? window.issue_quickly(shards, wall_us)
                    : window.issue_quickly(shards.first, wall_us);
    }
    Claim claim{.outcome = Outcome::claimed, .now_ms = 0, .first_id = id, .count = 1};
    if (id == kNoId) {
      if (window.needs_opening()) window.open();
      claim = window.issue(shards, count, false);
      if (claim.outcome != Outcome::claimed) return;
    }

    const auto [time_ms, shard, sequence] = window.grid().layout.decode(claim.first_id);
    for (int64_t n = 0; n < claim.count; ++n) {
      require(ids_.insert(claim.first_id + n).second, "a duplicate");
    }
    require(shard >= shards.first && shard <= shards.last, "an ID of another shard");
    require(claim.first_id > returned_before[shard], "an inversion");
    require(claim.first_id > range_before, "an inversion across the range");
    require(time_ms < server.flushed.horizon.live_ms, "an ID above the horizon on disk");
    require(time_ms >= advanced_to_ms, "an ID below an advance");
    require(shard > kContested.last || time_ms < server.given_back_from_ms,
            "an ID in time that was given back");
    const Rules& rules = configuration.rules;
    require(rules.policy == RollbackPolicy::keep_going ||
                time_ms <= now_us / 1000 + server.fastest_clock_ms + rules.max_lead_ms,
            "an ID ahead of the clock");

    const int64_t last_id = claim.first_id + claim.count - 1;
    server.last_returned[shard] = std::max(server.last_returned[shard], last_id);
    if (is_range) server.last_of_range = std::max(server.last_of_range, last_id);
    if (is_range && shard > shards.first) ++spills;
  }

  void advance(Server& server, SimulatedHost& host) {
    if (!random.one_in(30)) return;
    const int64_t floor_ms = host.wall_us() / 1000 + random.between(-100, 1200);
    raise_floor(host, floor_ms);
    server.advanced_to_ms = std::max(server.advanced_to_ms, floor_ms);
  }

  void renew(Server& server) {
    Memory& memory = *server.memory;
    const auto set_start = [&](int64_t start_ms) {
      for (int32_t shard = kContested.first; shard <= kContested.last; ++shard) {
        if (memory.shards[shard].lease_start_ms == start_ms) continue;
        ++memory.generation;
        memory.shards[shard].lease_start_ms = start_ms;
      }
    };
    const bool wants_shard = !random.one_in(10);
    int64_t issued_below_ms = 0;
    memory.under_lock([&] {
      if (!wants_shard) set_start(0);
      issued_below_ms = memory.issued_below_ms;
    });
    if (!wants_shard) {
      server.given_back_from_ms = std::min(server.given_back_from_ms, issued_below_ms);
    }

    Fiber::yield();
    if (now_us < server.cut_off_until_us) return;
    const int64_t now_ms = now_us / 1000;
    const std::optional<LeaseGrant> grant =
        registry_.lease({server.holder, wants_shard, random.between(1000, 2 * kPeriodMs),
                         now_ms + server.clock_error_ms, issued_below_ms},
                        now_ms);
    Fiber::yield();
    if (random.one_in(5)) return;  // the answer is lost

    memory.under_lock([&] {
      if (!grant) return set_start(0);
      server.given_back_from_ms = INT64_MAX;
      if (memory.tenure.renew(grant->end_ms, grant->fence_ms)) ++memory.generation;
      set_start(start_after_grant(memory.shards[kContested.first].lease_start_ms, grant->start_ms,
                                  grant->fence_ms));
    });
  }

  // Boost.Test throws, which a fiber cannot.
  void require(bool holds, const char* otherwise) {
    if (!holds && broken_ == nullptr) broken_ = otherwise;
  }

  std::vector<Server> servers_;
  // Each history has its own mix, since one fault can hide another: a crash hides a stale lease.
  std::array<int64_t, 12> faults_{};
  bool uses_range_ = random.one_in(2);
  bool advances_ = random.one_in(2);
  SimulatedRegistry registry_;
  int64_t lives_ = 0;
  std::set<int64_t> ids_;
  const char* broken_ = nullptr;
};

void simulate(bool is_leased) {
  size_t ids = 0;
  size_t histories = 0;
  spills = 0;
  for_many_seeds([&](Random& random) {
    ids += Simulation(random, is_leased).run();
    ++histories;
  });
  BOOST_TEST_MESSAGE(ids << " IDs in " << histories << " histories");
  BOOST_TEST((histories < 100 || ids > 50 * histories), "too few IDs to prove anything: " << ids);
  BOOST_TEST((histories < 100 || spills > histories), "too few IDs across the range: " << spills);
}

}  // namespace

BOOST_AUTO_TEST_SUITE(simulation)

BOOST_AUTO_TEST_CASE(one_server) { simulate(false); }

BOOST_AUTO_TEST_CASE(three_servers_lease_one_range) { simulate(true); }

BOOST_AUTO_TEST_SUITE_END()

}  // namespace snowflake::testing
