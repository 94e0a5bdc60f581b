// One layout for a whole Citus cluster. Citus copies the record to every worker if it was written
// under Citus. A worker that has no such copy asks the coordinator.
#pragma once

#include "core/layout.h"
#include "core/shard_list.h"

#include "support/problem.h"

namespace snowflake {

struct CoordinatorsRecords {
  Layout layout;
  std::optional<int64_t> old_keys;
  std::optional<ShardRange> spread;
};

// Empty if the coordinator cannot be asked, or is not sure itself.
std::optional<CoordinatorsRecords> ask_coordinator();
Problem layout_unconfirmed();

// Fails if a worker has made IDs in another layout, or cannot say.
void require_workers_fit(const Layout& layout);

}  // namespace snowflake
