// Which shards this database may make IDs on, and which ones snowflake.shard_id stands for.
#pragma once

#include "generator/catalog/catalog.h"
#include "generator/catalog/citus_group.h"
#include "generator/leased.h"
#include "generator/settings/settings.h"

namespace snowflake {

// What keeps a database from making an ID on a shard.
enum class Bar { none, out_of_range, not_owned, pooled, not_leased };

// Good until the settings or the catalog change. Call require_settings() before reading it.
class ShardRights {
 public:
  void read(const Catalog& found);
  // For the pool itself, which asks what it may lend.
  void read_ignoring_pools(const Catalog& found);

  // May this database make an ID on the shard, and if not, why? A standby, which holds no lease,
  // answers as it would after a promotion.
  Bar bar(int64_t shard) const;
  // The same answer as an error, but for leases: a call may wait for one, so the window checks
  // those.
  std::optional<Problem> problem(int64_t shard) const;
  // Whether problem() is empty. Every call of the generator asks this.
  bool is_usable(int64_t shard) const {
    return static_cast<uint64_t>(shard) < static_cast<uint64_t>(count_) && usable_[shard];
  }
  // Those with no bar.
  ShardSet allowed() const;
  ShardSet owned() const {
    ShardSet shards;
    shards.set() >>= kMaxShards - count_;
    return shards &= owned_;
  }

  // What "auto" stands for, or kShardAuto if that is not known yet.
  int64_t auto_shard() const { return needs_lease_ ? leased_auto_shard() : node_shard_; }
  // For calls that name no shard. Empty if there is none.
  ShardRange default_shards() const;
  // Set unless all of those are usable. "auto" passes if a lease may yet bring a shard.
  std::optional<Problem> shard_id_problem() const;
  std::optional<Problem> range_problem(ShardRange shards) const;

  bool needs_lease() const { return needs_lease_; }
  // Whether the server has said which shards are its own. If not, it may use any.
  bool is_listed() const;

 private:
  void keep_only_group(std::optional<int32_t> group);
  Problem not_owned(int64_t shard) const;

  int64_t count_;    // of the layout's shards
  ShardSet usable_;  // owned, and in no pool
  ShardSet owned_;
  int64_t node_shard_;  // the Citus group id, or else kShardAuto
  bool needs_lease_;
  bool fits_range_;         // whether the layout has the shard between the time and the sequence
  GroupClaim group_claim_;  // granted where none is needed
};

// By snowflake.shards and the moves, whether or not they are leased or in a pool.
EXPORTED ShardSet owned_shards();

// The shards on which this server can make an ID now. A standby has none.
ShardSet held_shards();

}  // namespace snowflake
