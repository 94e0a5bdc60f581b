// Sets of shards, between the core's form and SQL's.
#pragma once

#include "core/shard_list.h"

#include "support/values.h"

namespace snowflake {

// Those on which this server may make IDs: by snowflake.shards, and by its leases.
ShardSet held_shards();

// An int4multirange.
Datum shard_set_datum(const ShardSet& shards);

// Any value has a shard, as in snowflake_shard_filter: an old key does, and a negative one.
inline int64_t shard_of(int64_t key, const Layout& layout) {
  return key >> layout.shard_shift() & (layout.shard_count() - 1);
}

inline bool has_shard(const ShardSet& shards, int64_t shard) {
  return shard < kMaxShards && shards[shard];
}

// Empty if it is NULL, or no integer.
std::optional<int64_t> key_in(TupleTableSlot* row, AttrNumber column);

}  // namespace snowflake
