// The snowflake.* settings.
#pragma once

#include <cstdint>

#include "core/shard_list.h"

namespace snowflake {

// What snowflake.shard_id can be besides a shard.
inline constexpr int64_t kShardUnset = -1;
inline constexpr int64_t kShardAuto = -2;
inline constexpr int64_t kShardOutOfRange = -3;
inline constexpr int64_t kShardMalformed = -4;

struct Settings {
  char* shard_id;
  char* shards;
  char* registry;
  int on_clock_rollback;
  int max_clock_wait_ms;
  int max_clock_jump_s;
  int max_lead_ms;
  int lease_period_ms;

  bool is_preloaded;
  bool has_changed;       // cleared by whoever caches them; shard_id does not set it
  int64_t shard;          // shard_id, parsed
  ShardSet owned_shards;  // shards, parsed
};

extern Settings settings;

void define_settings();

// Applies a pending reload. For loops that would otherwise never see it.
void apply_reload();

// Sets snowflake.shards, and nothing else, as a reload would. A statement that is running when a
// shard is retired must stop using it, and must not have its other settings change under it.
void read_shards_from_files();

inline bool uses_leases() { return settings.registry[0] != '\0'; }

inline int64_t max_clock_jump_ms() { return settings.max_clock_jump_s * int64_t{1000}; }

// A lead must stay inside the lease, or a burst would end in an error.
int64_t max_lead_ms();

}  // namespace snowflake
