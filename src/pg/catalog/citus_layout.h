// One layout for a whole Citus cluster. Citus copies the record to every worker if it was written
// under Citus. A worker that has no such copy asks the coordinator.
#pragma once

#include "core/layout.h"

#include "pg/support/problem.h"

namespace snowflake {

// Empty if the coordinator cannot be asked, or is not sure itself.
std::optional<Layout> ask_coordinator_for_layout();
Problem layout_unconfirmed();

// Fails if a worker has made IDs in another layout, or cannot say.
void require_workers_fit(const Layout& layout);

// Whether it is ALTER FUNCTION ... DEPENDS ON EXTENSION for the record, which Citus would refuse.
// Dumps have it too. Without it, the record outlives the extension, on all nodes alike.
bool must_skip_under_citus(Node* command);

}  // namespace snowflake
