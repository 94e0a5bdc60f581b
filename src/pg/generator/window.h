// What this backend may issue without asking anyone. The usual call only reads this.
#pragma once

#include "core/generator.h"

#include "pg/support/catalog.h"
#include "pg/support/settings.h"
#include "pg/support/shared_state.h"

namespace snowflake {

struct Window {
  // What it was worked out from.
  uint64_t invalidations = 0;  // 0 while it is closed
  uint64_t generation;
  int commit_level;  // the synchronous_commit that covered_ms is good for
  sig_atomic_t reload_seen;
  Catalog catalog;
  SharedState* shared;

  Rules rules;
  int64_t shard_count;
  bool is_leased;
  int64_t floor_ms;
  int64_t covered_ms;  // a durable horizon
  int64_t renew_ms;    // an ID of this time or later calls cover() before it leaves
  OpenTick tick;

  bool is_revoked() const { return shared->generation != generation; }

  // Whether anything that this backend went by has changed.
  bool is_stale() const {
    return invalidations != catalog_cache.invalidations || settings.has_changed ||
           ConfigReloadPending != reload_seen || synchronous_commit > commit_level;
  }

  void open();

  // Puts a durable horizon above time_ms. If false, IDs claimed at that time must be dropped.
  bool cover(int64_t time_ms);

  // Each returns whether its limit in `rules` now lets the time pass.
  bool refresh_clock_limit();
  bool refresh_lease(int64_t time_ms);

 private:
  void adopt(const struct HorizonState& state, int64_t time_ms);
};

// The latest believable time. known_ms is one that this database has reached.
int64_t clock_limit_ms(ClockReading now, int64_t known_ms, const Grid& grid);

}  // namespace snowflake
