// This database as a registry: the locks under which its state is read, decided on and written.
#pragma once

#include "leases/registry_rows.h"

namespace snowflake {

RegistryClock registry_clock();

Decision lease_from_tables(Oid schema, const LeaseRequest& request);
Decision revoke_in_tables(Oid schema, int32_t shard, bool forget_future);

// As the running statement sees them. Empty if this database is no registry.
RegistryState leases_in_tables(Oid schema);

// For the rows of 1.0. Makes the tables if need be, and refuses those that are in use.
RegistryTables open_for_import(Oid schema);

}  // namespace snowflake
