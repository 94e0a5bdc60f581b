#include "core/shard_list.h"

#include "target.h"

void check(std::string_view input) {
  snowflake::ShardSet shards;
  const bool is_valid =
      snowflake::parse_shard_list(input, shards).fault == snowflake::ShardListFault::none;
  require(shards.any() == (is_valid && !snowflake::lists_no_shard(input)));
}
