// The worker's connection to the registry. Every wait has a time limit.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "core/shard_list.h"

namespace snowflake {

// The arguments of snowflake_lease().
struct LeaseRequest {
  const char* holder_id;
  const char* holder_name;
  int64_t number;
  const ShardSet* shards;
  bool pick_one;
  int64_t issued_below_ms;
};

// One of its rows.
struct LeaseRow {
  int64_t first_shard;
  int64_t last_shard;
  int64_t start_ms;
  int64_t end_ms;
  int64_t fence_ms;
  int64_t clock_offset_ms;
  int64_t silent_ms;
  const char* held_by;  // null if the shards are ours
};

// The rows are palloc'd. On failure it logs the cause and returns nothing.
std::optional<std::span<LeaseRow>> ask_registry(const LeaseRequest& request);

bool is_connected_to_registry();

}  // namespace snowflake
