// A row's key, and the shard that it is on.
#pragma once

#include "ids/old_keys.h"
#include "support/shard_sets.h"
#include "support/values.h"

namespace snowflake {

// Any value has a shard, as in snowflake_shard_filter: an old key does, and a negative one.
inline int64_t shard_of(int64_t key, const Layout& layout) {
  const int64_t in_bits = key >> layout.shard_shift() & (layout.shard_count() - 1);
  return spread_shard(key).value_or(in_bits);
}

// Empty if it is NULL, or no integer.
EXPORTED std::optional<int64_t> key_in(TupleTableSlot* row, AttrNumber column);

}  // namespace snowflake
