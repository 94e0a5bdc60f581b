// Lists of shards, such as "0-255, 1000".
#pragma once

#include <bitset>
#include <cstdint>
#include <optional>
#include <string_view>

namespace snowflake {

// Shared memory has room for this many; higher shards only decode.
inline constexpr int64_t kMaxShards = 65'536;

using ShardSet = std::bitset<kMaxShards>;

// Both ends are included.
struct ShardRange {
  int32_t first;
  int32_t last;

  bool operator==(const ShardRange&) const = default;
};

inline bool has_shard(const ShardSet& shards, int64_t shard) noexcept {
  return shard >= 0 && shard < kMaxShards && shards[shard];
}

inline void add_shards(ShardSet& shards, ShardRange range) noexcept {
  for (int32_t shard = range.first; shard <= range.last; ++shard) shards.set(shard);
}

// The first run of shards that starts at or after `from`.
std::optional<ShardRange> next_range(const ShardSet& shards, int32_t from) noexcept;

enum class ShardListFault { none, missing_item, not_a_number, out_of_range, reversed_range };

struct ShardListResult {
  ShardListFault fault;
  std::string_view culprit;
};

// One item of a list: a number, or a range such as "8-15".
ShardListFault parse_shard_range(std::string_view item, ShardRange& range) noexcept;

// Whether it is the word "none".
bool lists_no_shard(std::string_view text) noexcept;

// Blank text gives every shard. "none" gives none, and so does malformed text.
ShardListResult parse_shard_list(std::string_view text, ShardSet& shards) noexcept;

}  // namespace snowflake
