// Which shards this connection may use, and what "auto" stands for.
#pragma once

#include "generator/catalog/catalog.h"
#include "generator/leased.h"
#include "generator/settings/settings.h"

namespace snowflake {

// Good until the settings or the catalog change, as the window is.
struct ShardRights {
  int64_t count;       // of the layout's shards
  ShardSet usable;     // but for leases, which the window checks
  int64_t node_shard;  // the Citus group id, or else kShardAuto
  bool needs_lease;
};

[[gnu::visibility("hidden")]] inline ShardRights shard_rights;

void settle_shard_rights(const Catalog& found);

inline bool is_usable(int64_t shard) {
  return static_cast<uint64_t>(shard) < static_cast<uint64_t>(shard_rights.count) &&
         std::as_const(shard_rights.usable)[shard];
}

// For calls that name none. Negative if there is none.
inline int64_t default_shard() {
  if (settings.shard != kShardAuto) return settings.shard;
  return shard_rights.needs_lease ? leased_auto_shard() : shard_rights.node_shard;
}

// Set unless is_usable().
std::optional<Problem> shard_problem(int64_t shard);
// Set if snowflake.shard_id is not a usable shard. "auto" passes if a lease may yet bring one.
std::optional<Problem> shard_id_problem();

}  // namespace snowflake
