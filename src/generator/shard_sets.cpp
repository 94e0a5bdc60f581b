// The SQL functions that give or read a set of shards.
#include "support/shard_sets.h"

#include "generator/arguments.h"
#include "generator/ownership.h"
#include "generator/shards.h"
#include "support/values.h"

namespace snowflake {

SQL_FUNCTION(snowflake_shards) { return shard_set_datum(held_shards()); }

// The list, as moves have changed it. NULL without a list, when the server may use any shard.
SQL_FUNCTION(snowflake_listed_shards) {
  if (settle_settings() || trim(settings.shards).empty()) PG_RETURN_NULL();
  return shard_set_datum(owned_shards());
}

// What decides which shards this database owns. The list is NULL if there is none.
SQL_FUNCTION(snowflake_ownership) {
  require_settings();
  ShardRights rights{};
  rights.read_ignoring_pools(catalog());
  std::optional<Datum> list;
  if (!trim(settings.shards).empty()) list = shard_set_datum(settings.owned_shards);
  const Ownership* moved = recorded_ownership();
  return make_row(fcinfo, {list, shard_set_datum(moved ? moved->received : ShardSet{}),
                           shard_set_datum(moved ? moved->handed_over : ShardSet{}),
                           shard_set_datum(rights.owned()), BoolGetDatum(rights.needs_lease()),
                           BoolGetDatum(settings.shard == kShardAuto)});
}

// In the setting, a blank list stands for all shards. Here it would seal or remove them all.
SQL_FUNCTION(snowflake_parse_shards) {
  constexpr const char* kHint = "Write a list such as '0-255,1000'.";
  const std::string_view list = PG_ARGISNULL(0) ? "" : text_arg(fcinfo, 0);
  ShardSet shards;
  const ShardListResult result = parse_shard_list(as_utf8(list), shards);
  if (result.fault != ShardListFault::none) {
    fail({ERRCODE_INVALID_PARAMETER_VALUE, psprintf("invalid list of shards: \"%s\"", show(list)),
          kHint, describe_fault(result)});
  }
  if (trim(as_utf8(list)).empty() || shards.none()) {
    fail({ERRCODE_INVALID_PARAMETER_VALUE, "the list of shards is empty", kHint});
  }
  const int64_t count = catalog().layout.shard_count();
  for (int64_t shard = count; shard < kMaxShards; ++shard) {
    if (has_shard(shards, shard)) fail(shard_out_of_range(show_number(shard), count));
  }
  return shard_set_datum(shards);
}

// What snowflake.shard_id stands for.
SQL_FUNCTION(snowflake_default_shards) {
  ShardSet shards;
  if (!settle_settings()) {
    ShardRights rights{};
    rights.read_ignoring_pools(unchecked_catalog());
    add_shards(shards, rights.default_shards());
  }
  return shard_set_datum(shards);
}

}  // namespace snowflake
