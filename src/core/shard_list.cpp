#include "core/shard_list.h"

#include "core/scanner.h"

namespace snowflake {
namespace {

ShardListFault add_item(std::string_view item, ShardSet& shards) noexcept {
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
  for (int64_t shard = *first; shard <= *last; ++shard) shards[shard] = true;
  return ShardListFault::none;
}

}  // namespace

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
    if (const ShardListFault fault = add_item(item, shards); fault != ShardListFault::none) {
      shards.reset();
      return {fault, item};
    }
  } while (in.take(","));
  return {};
}

}  // namespace snowflake
