// The shard for a new tenant. A column's default calls it, so it is in the main library.
#include "generator/shards.h"
#include "support/shard_sets.h"

namespace snowflake {
namespace {

// The shards of snowflake.shard_id cannot move, so they are a last resort.
List* candidates() {
  ShardSet shards = held_shards();
  if (shards.none()) {
    fail({kShardNotOwned, "this server has no shard for a new row",
          "Use a server whose snowflake_shards() is not empty."});
  }
  ShardRights rights{};
  rights.read_ignoring_pools(catalog());
  ShardSet own;
  add_shards(own, rights.default_shards());
  if ((shards & ~own).any()) shards &= ~own;

  List* numbers = NIL;
  for (const auto [first, last] : to_ranges(shards)) {
    for (int32_t shard = first; shard <= last; ++shard) numbers = lappend_int(numbers, shard);
  }
  return numbers;
}

}  // namespace

// A statement keeps its first list. If a shard leaves meanwhile, the generator refuses it.
SQL_FUNCTION(snowflake_pick_shard) {
  FmgrInfo& site = *fcinfo->flinfo;
  if (site.fn_extra == nullptr) {
    List* found = candidates();
    MemoryContext caller = MemoryContextSwitchTo(site.fn_mcxt);
    site.fn_extra = list_copy(found);
    MemoryContextSwitchTo(caller);
  }
  const auto* shards = static_cast<const List*>(site.fn_extra);
  const double fraction = DatumGetFloat8(DirectFunctionCall1(drandom, 0));
  PG_RETURN_INT32(list_nth_int(shards, static_cast<int>(fraction * list_length(shards))));
}

}  // namespace snowflake
