#include "core/shard_list.h"

#include <cstring>

#include "core/scanner.h"

namespace snowflake {
namespace {

// The first shard from there on whose bit differs from `bit`, or kMaxShards. A bitset cannot be
// searched, so blocks that are all alike are skipped by their bytes.
int32_t skip_bits(const ShardSet& shards, int32_t shard, bool bit) noexcept {
  static_assert(sizeof shards * 8 == kMaxShards);
  const uint64_t alike = bit ? ~uint64_t{0} : 0;
  const auto* bytes = reinterpret_cast<const char*>(&shards);
  while (shard < kMaxShards && shards[shard] == bit) {
    for (++shard; shard % 64 == 0 && shard < kMaxShards; shard += 64) {
      if (std::memcmp(bytes + shard / 8, &alike, sizeof alike) != 0) break;
    }
  }
  return shard;
}

}  // namespace

std::optional<ShardRange> next_range(const ShardSet& shards, int32_t from) noexcept {
  const int32_t first = skip_bits(shards, from, false);
  if (first == kMaxShards) return std::nullopt;
  return ShardRange{first, skip_bits(shards, first, true) - 1};
}

ShardListFault parse_shard_range(std::string_view item, ShardRange& range) noexcept {
  if (item.empty()) return ShardListFault::missing_item;
  const size_t dash = item.find('-', 1);  // a dash in front is a minus sign
  const auto first = parse_integer(trim(item.substr(0, dash)));
  const auto last =
      dash == std::string_view::npos ? first : parse_integer(trim(item.substr(dash + 1)));
  if (!first || !last) return ShardListFault::not_a_number;
  if (std::min(*first, *last) < 0 || std::max(*first, *last) >= kMaxShards) {
    return ShardListFault::out_of_range;
  }
  if (*first > *last) return ShardListFault::reversed_range;
  range = {static_cast<int32_t>(*first), static_cast<int32_t>(*last)};
  return ShardListFault::none;
}

bool lists_no_shard(std::string_view text) noexcept { return same_word(trim(text), "none"); }

ShardListResult parse_shard_list(std::string_view text, ShardSet& shards) noexcept {
  if (trim(text).empty()) {
    shards.set();
    return {};
  }
  shards.reset();
  if (lists_no_shard(text)) return {};
  Scanner in{text};
  do {
    const std::string_view item = trim(in.take_while([](char c) { return c != ','; }));
    ShardRange range{};
    if (const ShardListFault fault = parse_shard_range(item, range);
        fault != ShardListFault::none) {
      shards.reset();
      return {fault, item};
    }
    add_shards(shards, range);
  } while (in.take(","));
  return {};
}

}  // namespace snowflake
