// Random histories of the window that the server runs. Any process may stop before any of its
// shared reads and writes, for a moment or for seconds, while the others and the faults go on.
#include <set>

#include "simulated_registry.h"
#include "simulated_server.h"

namespace snowflake::testing {
namespace {

// Servers compete for this one. Each also has a shard of its own, which moves its horizon.
constexpr int64_t kContestedShard = 0;

struct Process {
  Fiber fiber;
  Window<SimulatedHost> window;
  int64_t stalled_until_us = 0;
};

enum Role : size_t { kWorker, kAdministrator, kFirstBackend };

struct Server : Machine {
  std::array<Process, kFirstBackend + 3> processes;
  int64_t own_shard = 0;
  int64_t holder = 0;
  int64_t cut_off_until_us = 0;  // from the registry

  // What its callers have been promised.
  std::array<int64_t, 4> last_returned{-1, -1, -1, -1};
  int64_t advanced_to_ms = 0;
  int64_t given_back_from_ms = INT64_MAX;
};

class Simulation : World {
 public:
  Simulation(Random& chance, bool is_leased) : World{chance, {}}, servers_(is_leased ? 3 : 1) {
    const std::array<uint16_t, 4> ticks{1, 1, 10, 1000};
    const Rules rules{Grid::of({kNowMs - 1'000'007, random.pick(ticks), 41, 2, 2}),
                      static_cast<RollbackPolicy>(random.one_in(2) ? 0 : random.between(1, 2)),
                      5000, random.one_in(3) ? 1500 : 0};
    configuration = {rules, random.one_in(4) ? 4000 : -1, is_leased};
    Fiber::preempts = [this, rarity = random.between(2, 12)] { return random.one_in(rarity); };
    for (Server& server : servers_) {
      server.own_shard = 1 + (&server - servers_.data());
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

  void call(Server& server, Window<SimulatedHost>& window) {
    const int64_t shard = random.one_in(4) ? server.own_shard : kContestedShard;
    const int64_t count = random.one_in(2) ? 1 : random.between(1, 3);
    const int64_t returned_before = server.last_returned[shard];
    const int64_t advanced_to_ms = server.advanced_to_ms;

    const int64_t id = count == 1 ? window.issue_quickly(shard, window.host.wall_us()) : kNoId;
    Claim claim{.outcome = Outcome::claimed, .now_ms = 0, .first_id = id, .count = 1};
    if (id == kNoId) {
      if (window.needs_opening()) window.open();
      claim =
          window.issue({static_cast<int32_t>(shard), static_cast<int32_t>(shard)}, count, false);
      if (claim.outcome != Outcome::claimed) return;
    }

    const int64_t time_ms = window.grid().layout.decode(claim.first_id).time_ms;
    for (int64_t n = 0; n < claim.count; ++n) {
      require(ids_.insert(claim.first_id + n).second, "a duplicate");
    }
    require(claim.first_id > returned_before, "an inversion");
    require(time_ms < server.flushed.horizon.live_ms, "an ID above the horizon on disk");
    require(time_ms >= advanced_to_ms, "an ID below an advance");
    require(shard != kContestedShard || time_ms < server.given_back_from_ms,
            "an ID in time that was given back");
    server.last_returned[shard] =
        std::max(server.last_returned[shard], claim.first_id + claim.count - 1);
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
      if (memory.shards[kContestedShard].lease_start_ms == start_ms) return;
      ++memory.generation;
      memory.shards[kContestedShard].lease_start_ms = start_ms;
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
      set_start(start_after_grant(memory.shards[kContestedShard].lease_start_ms, grant->start_ms,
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
  bool advances_ = random.one_in(2);
  SimulatedRegistry registry_;
  int64_t lives_ = 0;
  std::set<int64_t> ids_;
  const char* broken_ = nullptr;
};

void simulate(bool is_leased) {
  size_t ids = 0;
  size_t histories = 0;
  for_many_seeds([&](Random& random) {
    ids += Simulation(random, is_leased).run();
    ++histories;
  });
  BOOST_TEST_MESSAGE(ids << " IDs in " << histories << " histories");
  BOOST_TEST((histories < 100 || ids > 50 * histories), "too few IDs to prove anything: " << ids);
}

}  // namespace

BOOST_AUTO_TEST_SUITE(simulation)

BOOST_AUTO_TEST_CASE(one_server) { simulate(false); }

BOOST_AUTO_TEST_CASE(three_servers_lease_one_shard) { simulate(true); }

BOOST_AUTO_TEST_SUITE_END()

}  // namespace snowflake::testing
