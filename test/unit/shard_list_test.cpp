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

BOOST_AUTO_TEST_SUITE_END()

}  // namespace snowflake::testing
