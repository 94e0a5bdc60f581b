// This database's horizon: keeps its sequences and its entry in shared memory in step.
#pragma once

#include <optional>

#include "core/horizon.h"

#include "pg/support/catalog.h"
#include "pg/support/problem.h"

namespace snowflake {

struct HorizonRequest {
  int64_t time_ms = 0;      // move the horizon past this, if it is near
  uint64_t generation = 0;  // but not if the shared generation has moved on
  bool wait = true;
};

struct HorizonState {
  Catalog catalog;
  Horizon horizon;
  // horizon.written_ms protects IDs only if this is set and lsn is durable.
  bool is_intact;
  XLogRecPtr lsn;
};

// Empty only if a lock is busy and request.wait is false.
std::optional<HorizonState> sync_horizon(const HorizonRequest& request);

// Every later ID in this database has at least this time.
void raise_floor(int64_t floor_ms);

void reset_horizon();

// Set if the IDs so far were made in another layout than the catalog's. Needs the sequences locked.
std::optional<Problem> layout_mismatch(const Catalog& locked);

// Set if a restore has put the horizon beyond snowflake.max_clock_jump. Databases share the shards'
// words, so one bad dump could take them all years ahead for good.
std::optional<Problem> restored_too_far(const StoredHorizon& stored);

}  // namespace snowflake
