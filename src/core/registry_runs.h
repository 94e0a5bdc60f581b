// Runs of shards, taken apart so that a decision can change them, and put together again.
#pragma once

#include "core/registry.h"

namespace snowflake {

// A run that is wanted as a whole or not at all.
struct Piece : ShardRun {
  bool is_wanted;
};

// Cuts all shards there are into pieces, in order.
std::span<Piece> cut(std::span<const ShardRun> runs, std::span<const ShardRange> wanted,
                     Arena arena);

// Puts them together again. Holders that are left with no shard are forgotten.
RegistryState join(std::span<const Piece> pieces, std::span<const Holder> holders, int64_t fence_ms,
                   Arena arena);

}  // namespace snowflake
