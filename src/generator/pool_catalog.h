// Reads what the server's pools have stored. src/pool/README.md says who writes it, and why.
#pragma once

#include "core/shard_list.h"

#include "support/server.h"

namespace snowflake {

// A pool's shards, and those that have left it with a span that may still be in use.
struct PoolShards {
  ShardSet pooled;
  ShardSet removed;
  int64_t removed_end_ms;
};

// A database's setting snowflake_pool.shards, which is dropped with the database; or its note among
// the settings of all roles, which stays.
struct PoolSetting {
  bool is_note;
  Oid database;
  const char* text;

  [[nodiscard]] PoolShards shards() const;
};

// The latest ones, whatever the caller's snapshot. They are palloc'd.
std::span<const PoolSetting> pool_settings();

// Whether the note's database still answers for it.
bool is_kept(const PoolSetting& note);

bool has_pool_tables();

// From this database's record, or from 1.2's table. A restore brings those without the settings.
PoolShards stored_pool();

}  // namespace snowflake
