// The registry's own decisions, over a store in memory that can lose its latest writes.
#pragma once

#include <cstring>
#include <optional>
#include <vector>

#include "core/lease.h"
#include "core/registry_arena.h"

namespace snowflake::testing {

inline constexpr int64_t kPeriodMs = 3000;

struct LeaseAsk {
  int64_t holder;
  bool wants_shard;
  int64_t period_ms;
  int64_t clock_ms;
  int64_t issued_below_ms;
};

struct LeaseGrant {
  int64_t start_ms;
  int64_t end_ms;
  int64_t fence_ms;
};

inline HolderId holder_id(int64_t number) {
  HolderId id{};
  std::memcpy(id.data(), &number, sizeof number);
  return id;
}

struct MemoryStore {
  std::vector<Holder> holders;
  std::vector<ShardRun> runs;
  int64_t fence_ms = 0;
  bool needs_fence = false;

  RegistryState read() const { return {holders, runs, fence_ms, needs_fence}; }

  void write(const RegistryState& state) {
    *this = {{state.holders.begin(), state.holders.end()},
             {state.runs.begin(), state.runs.end()},
             state.fence_ms,
             state.needs_fence};
  }
};

// For one shard. Holders are numbered from 1.
class SimulatedRegistry {
 public:
  std::optional<LeaseGrant> lease(const LeaseAsk& ask, int64_t now_ms) {
    const ShardRange shard{0, 0};
    const LeaseRequest request{holder_id(ask.holder),
                               {},
                               ++requests_,
                               {&shard, ask.wants_shard ? 1U : 0U},
                               false,
                               ask.period_ms,
                               ask.clock_ms,
                               ask.issued_below_ms};
    HeapArena arena;
    const Decision decision = decide(primary_.read(), request, clock(now_ms), arena);
    primary_.write(decision.state);
    if (decision.rows.empty() || !decision.rows[0].is_granted) return std::nullopt;
    const LeaseRow& row = decision.rows[0];
    return LeaseGrant{row.start_ms, row.end_ms, row.fence_ms};
  }

  void replicate() { standby_ = primary_; }

  void fail_over(int64_t now_ms) {
    primary_ = standby_;
    primary_.needs_fence = true;
    serving_since_ms_ = now_ms;
  }

 private:
  RegistryClock clock(int64_t now_ms) const { return {now_ms, serving_since_ms_, kPeriodMs}; }

  MemoryStore primary_;
  MemoryStore standby_;
  int64_t serving_since_ms_ = 0;
  int64_t requests_ = 0;
};

}  // namespace snowflake::testing
