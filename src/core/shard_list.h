// Lists of shards, such as "0-255, 1000".
#pragma once

#include <bitset>
#include <cstdint>
#include <string_view>

namespace snowflake {

// Shared memory has room for this many; higher shards only decode.
inline constexpr int64_t kMaxShards = 65'536;

using ShardSet = std::bitset<kMaxShards>;

enum class ShardListFault { none, missing_item, not_a_number, out_of_range, reversed_range };

struct ShardListResult {
  ShardListFault fault;
  std::string_view culprit;
};

// Whether it is the word "none".
bool lists_no_shard(std::string_view text) noexcept;

// Blank text gives every shard. "none" gives none, and so does malformed text.
ShardListResult parse_shard_list(std::string_view text, ShardSet& shards) noexcept;

}  // namespace snowflake
