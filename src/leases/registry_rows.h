// Between the registry's state and the rows of its tables.
#pragma once

#include "core/registry.h"

#include "leases/registry_tables.h"

namespace snowflake {

// In the current memory context.
Arena palloc_arena();

HolderId to_holder_id(Datum uuid);
HolderName to_holder_name(std::string_view text);

Row to_row(const Holder& holder);
Row to_row(const ShardRun& run);

// Of the WAL that is being written, as in the name of a WAL file.
const char* current_timeline();

// For a fence that is good for as long as this very row is on that timeline.
Row fence_row(const char* timeline, int64_t fence_ms);

// The holders and the runs, or those of one holder.
RegistryState read_leases(const RegistryTables& tables, Snapshot snapshot,
                          const HolderId* only = nullptr);

// The same with the fence. Not on a standby.
RegistryState read_state(const RegistryTables& tables, Snapshot snapshot,
                         const HolderId* only = nullptr);

// Writes the difference.
void write_state(const RegistryTables& tables, Snapshot snapshot, const RegistryState& before,
                 const RegistryState& after);

}  // namespace snowflake
