#include "generator/shards.h"

#include "core/scanner.h"

#include "generator/catalog/citus_group.h"
#include "generator/pooled.h"
#include "generator/refusals.h"
#include "support/values.h"

namespace snowflake {
namespace {

constexpr const char* kHowToSetShard =
    "Run SET snowflake.shard_id = 1, or set it in postgresql.conf. Give each server its own.";

ShardSet unpooled;
GroupClaim group_claim;  // granted where none is needed

const char* describe(const ShardListResult& list) {
  const char* item = show(list.culprit);
  switch (list.fault) {
    case ShardListFault::missing_item:
      return "A comma has no shard beside it.";
    case ShardListFault::out_of_range:
      return psprintf("\"%s\" is not within 0 to %s.", item, show_number(kMaxShards - 1));
    case ShardListFault::reversed_range:
      return psprintf("The range \"%s\" ends before it starts.", item);
    default:
      return psprintf("\"%s\" is neither a number nor a range.", item);
  }
}

// Any other shard may be in use on another node, wherever its number comes from: a statement that
// Citus sends to all, a client of each, or a copied configuration file.
void keep_only_group(std::optional<int32_t> group) {
  shard_rights.usable.reset();
  if (!group || *group < 0 || *group >= shard_rights.count) return;
  if (*group != 0) group_claim = claim_group(*group);
  shard_rights.usable.set(*group, group_claim.outcome == GroupClaim::Outcome::granted);
}

Problem not_the_group(int64_t shard, const char* message) {
  if (group_claim.outcome != GroupClaim::Outcome::granted) {
    settings.has_changed = true;  // so that the next call asks again
    if (shard == shard_rights.node_shard) return group_refused(shard, group_claim);
  }
  return {kShardNotOwned, message,
          "Set snowflake.shard_id = auto on every node, and name no shard in the call or the "
          "default. Or give each node its own snowflake.shards.",
          "Another node of the Citus cluster may use it, and their IDs would collide."};
}

}  // namespace

void settle_shard_rights(const Catalog& found) {
  const bool needs_lease = leases_apply();
  ShardSet open = ShardSet{}.set();
  keep_off_pools(open);
  unpooled = open;
  shard_rights = {std::min(found.layout.shard_count(), kMaxShards), settings.owned_shards,
                  needs_lease ? kShardAuto : found.citus.group.value_or(kShardAuto), needs_lease};
  settings.has_changed = true;  // for a window that went by the old rights
  group_claim = {};
  if (found.citus.has_peers && trim(settings.shards).empty() && !needs_lease) {
    keep_only_group(found.citus.group);
  }
  shard_rights.usable &= unpooled;
}

std::optional<Problem> shard_problem(int64_t shard) {
  if (is_usable(shard)) return std::nullopt;
  if (shard < 0 || shard >= shard_rights.count) {
    return shard_out_of_range(show_number(shard), shard_rights.count);
  }
  ShardSet ignored;
  const ShardListResult list = parse_shard_list(settings.shards, ignored);
  if (list.fault != ShardListFault::none) {
    return Problem{ERRCODE_INVALID_PARAMETER_VALUE,
                   psprintf("invalid value for snowflake.shards: \"%s\"", settings.shards),
                   "Write a list such as '0-255,1000', and reload the configuration.",
                   describe(list)};
  }
  if (!unpooled.test(shard)) return shard_is_pooled(shard);
  const char* message = psprintf("shard %s is not owned by this server", show_number(shard));
  if (trim(settings.shards).empty()) return not_the_group(shard, message);
  return Problem{kShardNotOwned, message,
                 "Use the server that owns the shard, or add it to snowflake.shards and reload.",
                 psprintf("snowflake.shards is \"%s\".", settings.shards)};
}

std::optional<Problem> shard_id_problem() {
  switch (settings.shard) {
    case kShardUnset:
      return Problem{ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE, "snowflake.shard_id is not set",
                     kHowToSetShard};
    case kShardMalformed:
      return Problem{ERRCODE_INVALID_PARAMETER_VALUE,
                     psprintf("invalid value for snowflake.shard_id: \"%s\"", settings.shard_id),
                     kHowToSetShard};
    case kShardOutOfRange:
      return shard_out_of_range(settings.shard_id, shard_rights.count);
    case kShardAuto:
      // With a malformed list no shard is owned, and any shard gives that error.
      if (settings.owned_shards.none()) return shard_problem(0);
      if (shard_rights.node_shard >= 0) return shard_problem(shard_rights.node_shard);
      if (uses_leases()) return std::nullopt;
      return Problem{ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                     "snowflake.shard_id is \"auto\", but leases are off",
                     is_citus_installed()
                         ? "Add this node to the Citus cluster, with its metadata. On a single "
                           "node, call citus_set_coordinator_host()."
                         : "Set snowflake.registry, or set snowflake.shard_id to a number."};
    default:
      return shard_problem(settings.shard);
  }
}

}  // namespace snowflake
