// The snowflake.* settings.
#pragma once

#include <cstdint>

#include "core/shard_list.h"

#include "support/problem.h"

namespace snowflake {

// What snowflake.shard_id can be besides a shard.
inline constexpr int64_t kShardUnset = -1;
inline constexpr int64_t kShardAuto = -2;
inline constexpr int64_t kShardOutOfRange = -3;
inline constexpr int64_t kShardMalformed = -4;
inline constexpr int64_t kShardRange = -5;

struct Settings {
  char* shard_id;
  char* shards;
  char* registry;
  int on_clock_rollback;
  int max_clock_wait_ms;
  int max_clock_jump_s;
  int max_lead_ms;
  int lease_period_ms;
  bool registry_may_split;

  bool is_preloaded;
  bool has_changed;            // cleared by whoever caches them
  int64_t shard;               // shard_id, parsed
  ShardRange numbered_shards;  // its number or range; empty if it is neither
  ShardSet owned_shards;       // shards, parsed
};

extern EXPORTED Settings settings;

void define_settings();

// A backend calls one of these before it goes by `settings`. They take in a reload that came during
// the statement, and refuse settings that cannot be relied on.
EXPORTED std::optional<Problem> settle_settings();
inline void require_settings() {
  if (const auto problem = settle_settings()) fail(*problem);
}

// While a reload waits for the statement to end, nothing tells of a second one. So the files are
// read at once, and again ten times a second.
[[gnu::cold]] bool is_look_due();
inline bool has_unseen_reload() { return ConfigReloadPending != 0 && is_look_due(); }

// Applies a pending reload, in a background worker of ours.
EXPORTED void apply_reload();

inline bool uses_leases() { return settings.registry[0] != '\0'; }

inline int64_t max_clock_jump_ms() { return settings.max_clock_jump_s * int64_t{1000}; }

// A lead must stay inside the lease, or a burst would end in an error.
int64_t max_lead_ms();

}  // namespace snowflake
