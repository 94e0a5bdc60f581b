// The shards that applications make IDs on, as the generator sees them. docs/pool.md has the rules.
#pragma once

#include "core/shard_list.h"

#include "support/problem.h"

namespace snowflake {

// Clears the shards that are in a pool of this server, and puts the words of those that have left
// one above their last spans. A change counts as an invalidation of the catalog cache.
void keep_off_pools(ShardSet& usable);

// Clears the shards that other databases have pooled.
void keep_off_other_pools(ShardSet& usable);

// Set if another database has pooled one of the shards.
std::optional<Problem> other_pool_problem(const ShardSet& shards);

// Why the server makes no ID on a shard that keep_off_pools() has cleared.
Problem shard_is_pooled(int64_t shard);

// For snowflake_advance(): returns once the holders of spans have passed the time.
void advance_pool(int64_t time_ms);

}  // namespace snowflake
