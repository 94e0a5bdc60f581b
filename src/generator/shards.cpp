#include "generator/shards.h"

#include "core/scanner.h"

#include "generator/memory/shared_state.h"
#include "generator/ownership.h"
#include "generator/pooled.h"
#include "generator/refusals.h"
#include "support/clock.h"
#include "support/shard_sets.h"
#include "support/values.h"

namespace snowflake {
namespace {

constexpr const char* kHowToSetShard =
    "Run SET snowflake.shard_id = 1, or set it in postgresql.conf. Give each server its own.";
constexpr const char* kHowToSetListedShard =
    "Set it to a shard that only this server has, or name the shard in the call. "
    "snowflake_shards() lists this server's shards.";

Problem invalid_shard_id(const char* hint, const char* detail) {
  return {ERRCODE_INVALID_PARAMETER_VALUE,
          psprintf("invalid value for snowflake.shard_id: \"%s\"", settings.shard_id), hint,
          detail};
}

Problem malformed_shard_id() {
  const std::string_view text = trim(settings.shard_id);
  if (text.empty() || !is_digit(text.front())) return invalid_shard_id(kHowToSetShard, nullptr);
  ShardRange ignored{};
  return invalid_shard_id("Write one shard, such as 5, or one range, such as '8-15'.",
                          describe_fault({parse_shard_range(text, ignored), text}));
}

}  // namespace

void ShardRights::read(const Catalog& found) {
  read_ignoring_pools(found);
  keep_off_pools(usable_);
}

void ShardRights::read_ignoring_pools(const Catalog& found) {
  count_ = std::min(found.layout.shard_count(), kMaxShards);
  fits_range_ = !found.layout.shard_lowest;
  needs_lease_ = leases_apply();
  node_shard_ = needs_lease_ ? kShardAuto : found.citus.group.value_or(kShardAuto);
  group_claim_ = {};
  owned_ = settings.owned_shards;
  if (found.citus.has_peers && !is_listed()) keep_only_group(found.citus.group);
  if (const Ownership* moved = recorded_ownership()) {
    // A malformed list refuses every shard.
    if (settings.owned_shards.any() || lists_no_shard(settings.shards)) owned_ |= moved->received;
    owned_ &= ~moved->handed_over;
  }
  usable_ = owned_;
}

// Any other shard may be in use on another node, wherever its number comes from: a statement that
// Citus sends to all, a client of each, or a copied configuration file.
void ShardRights::keep_only_group(std::optional<int32_t> group) {
  owned_.reset();
  if (!group || *group < 0 || *group >= count_) return;
  if (*group != 0) group_claim_ = claim_group(*group);
  owned_.set(*group, group_claim_.outcome == GroupClaim::Outcome::granted);
}

bool ShardRights::is_listed() const { return needs_lease_ || !trim(settings.shards).empty(); }

Bar ShardRights::bar(int64_t shard) const {
  if (shard < 0 || shard >= count_) return Bar::out_of_range;
  if (!owned_[shard]) return Bar::not_owned;
  if (!usable_[shard]) return Bar::pooled;
  if (needs_lease_ && !RecoveryInProgress() && shared_state().shards[shard].lease_start_ms == 0) {
    return Bar::not_leased;
  }
  return Bar::none;
}

ShardSet ShardRights::allowed() const {
  ShardSet shards = owned() & usable_;
  for (int64_t shard = 0; needs_lease_ && shard < count_; ++shard) {
    if (bar(shard) != Bar::none) shards.reset(shard);
  }
  return shards;
}

std::optional<Problem> ShardRights::problem(int64_t shard) const {
  switch (bar(shard)) {
    case Bar::out_of_range:
      return shard_out_of_range(show_number(shard), count_);
    case Bar::not_owned:
      return not_owned(shard);
    case Bar::pooled:
      return shard_is_pooled(shard);
    default:
      return std::nullopt;
  }
}

Problem ShardRights::not_owned(int64_t shard) const {
  ShardSet ignored;
  const ShardListResult list = parse_shard_list(settings.shards, ignored);
  if (list.fault != ShardListFault::none) {
    return {ERRCODE_INVALID_PARAMETER_VALUE,
            psprintf("invalid value for snowflake.shards: \"%s\"", settings.shards),
            "Write a list such as '0-255,1000', and reload the configuration.",
            describe_fault(list)};
  }
  const char* message = psprintf("shard %s is not owned by this server", show_number(shard));
  const Ownership* moved = recorded_ownership();
  if (moved && has_shard(moved->handed_over, shard)) {
    return {kShardNotOwned, message, "Try again on the server that owns the shard.",
            "A move has taken the shard to another server."};
  }
  if (is_listed()) {
    return {kShardNotOwned, message,
            "Use the server that owns the shard. If no server has it, add it to snowflake.shards "
            "and reload.",
            psprintf("snowflake.shards is \"%s\"%s.", settings.shards,
                     moved && moved->received.any() ? ", and moves have brought more" : "")};
  }
  if (group_claim_.outcome != GroupClaim::Outcome::granted) {
    settings.has_changed = true;  // so that the next call asks the coordinator again
    if (shard == node_shard_) return group_refused(shard, group_claim_);
  }
  return {kShardNotOwned, message,
          "Set snowflake.shard_id = auto on every node, and name no shard in the call or the "
          "default. Or give each node its own snowflake.shards.",
          "Another node of the Citus cluster may use it, and their IDs would collide."};
}

ShardRange ShardRights::default_shards() const {
  const auto shard = static_cast<int32_t>(settings.shard == kShardAuto ? auto_shard() : kShardAuto);
  return shard >= 0 ? ShardRange{shard, shard} : settings.numbered_shards;
}

std::optional<Problem> ShardRights::range_problem(ShardRange shards) const {
  if (shards.last > shards.first && !fits_range_) {
    return invalid_shard_id("Use a single shard with this layout.",
                            "A range needs a layout that has the shard between the time and the "
                            "sequence. In this database's layout, the IDs would not ascend.");
  }
  for (int32_t shard = shards.first; shard <= shards.last; ++shard) {
    if (!is_usable(shard)) return problem(shard);
  }
  return std::nullopt;
}

std::optional<Problem> ShardRights::shard_id_problem() const {
  switch (settings.shard) {
    case kShardUnset:
      return Problem{ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE, "snowflake.shard_id is not set",
                     is_listed() ? kHowToSetListedShard : kHowToSetShard};
    case kShardMalformed:
      return malformed_shard_id();
    case kShardOutOfRange:
      return shard_out_of_range(settings.shard_id, count_);
    case kShardAuto:
      // With a malformed list no shard is owned, and any shard gives that error.
      if (settings.owned_shards.none()) return problem(0);
      if (node_shard_ >= 0) return problem(node_shard_);
      if (uses_leases()) return std::nullopt;
      return Problem{ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                     "snowflake.shard_id is \"auto\", but leases are off",
                     is_citus_installed()
                         ? "Add this node to the Citus cluster, with its metadata. On a single "
                           "node, call citus_set_coordinator_host()."
                         : "Set snowflake.registry, or set snowflake.shard_id to a number."};
    default:
      return range_problem(settings.numbered_shards);
  }
}

ShardSet owned_shards() {
  ShardRights rights{};
  rights.read_ignoring_pools(unchecked_catalog());
  return rights.owned();
}

ShardSet held_shards() {
  require_settings();
  ShardRights rights{};
  rights.read(catalog());
  const bool has_lapsed =
      rights.needs_lease() && copy_lease_state().tenure.end_ms() <= SystemClock::wall_ms();
  return RecoveryInProgress() || has_lapsed ? ShardSet{} : rights.allowed();
}

}  // namespace snowflake
