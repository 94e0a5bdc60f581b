#include "core/shard_list.h"

#include "support.h"

namespace snowflake::testing {

BOOST_AUTO_TEST_SUITE(shard_list)

BOOST_AUTO_TEST_CASE(takes_spaces_any_order_and_overlaps) {
  ShardSet shards;
  BOOST_TEST((parse_shard_list(" 65535, 2 - 4,3-5 ,0\n", shards).fault == ShardListFault::none));
  BOOST_TEST((shards == ShardSet(0b111101).set(65535)));
  BOOST_TEST((parse_shard_list(" ", shards).fault == ShardListFault::none));
  BOOST_TEST(shards.all());
  BOOST_TEST((parse_shard_list(" None ", shards).fault == ShardListFault::none));
  BOOST_TEST(shards.none());
}

BOOST_AUTO_TEST_CASE(a_malformed_list_opens_no_shard) {
  using enum ShardListFault;
  const std::vector<std::pair<std::string_view, ShardListFault>> cases{
      {",", missing_item},     {"1,", missing_item},     {"1,,2", missing_item},
      {"1 2", not_a_number},   {"1-", not_a_number},     {"1,none", not_a_number},
      {"1-2-3", not_a_number}, {"-1", out_of_range},     {"0-65536", out_of_range},
      {"1--2", out_of_range},  {"1,9-3", reversed_range}};
  for (const auto& [text, fault] : cases) {
    ShardSet shards = ShardSet{}.set();
    BOOST_TEST((parse_shard_list(text, shards).fault == fault), text);
    BOOST_TEST(shards.none(), text);
  }
}

BOOST_AUTO_TEST_CASE(a_set_gives_back_the_ranges_that_it_was_made_of) {
  for_many_seeds([](Random& random) {
    // Ends on, before and after the edges of blocks, and at both ends of the set.
    const auto edge_after = [&](int64_t shard) {
      const int64_t block = shard / 64 + random.id_up_to(kMaxShards / 64);
      return static_cast<int32_t>(
          std::clamp(block * 64 + random.between(-2, 2), shard, kMaxShards));
    };
    ShardSet shards;
    std::vector<ShardRange> made;
    for (int32_t first = edge_after(0); first < kMaxShards;) {
      made.push_back({first, edge_after(first + 1) - 1});
      add_shards(shards, made.back());
      first = edge_after(std::min<int64_t>(made.back().last + 2, kMaxShards));
    }
    std::vector<ShardRange> found;
    for (auto range = next_range(shards, 0); range; range = next_range(shards, range->last + 1)) {
      found.push_back(*range);
    }
    BOOST_TEST((found == made));
  });
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace snowflake::testing
