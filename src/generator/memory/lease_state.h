// The part of shared memory that is about leases.
#pragma once

#include <array>
#include <atomic>

#include "core/lease.h"
#include "core/registry.h"

namespace snowflake {

// Shards that the registry refused us, and who has them.
struct Refusal {
  ShardRange shards;
  HolderName holder;
};

struct LeaseState {
  // Only the worker uses these two.
  HolderId holder_id;
  int64_t last_request;

  Tenure tenure;
  bool is_reachable;
  int64_t clock_offset_ms;  // ours less the registry's
  size_t refusal_count;
  std::array<Refusal, 64> refusals;
  std::array<char, 256> registry_warning;

  std::atomic<int64_t> auto_shard_plus_one;  // as shared memory starts with zeroes
  std::atomic<bool> has_worker;
  // Monotonic. Until then the worker is still asking, and callers wait for it instead of failing.
  std::atomic<int64_t> asking_until_ms;

  std::atomic<uint64_t> registry_since_xid;  // for a server that is a registry
};

}  // namespace snowflake
