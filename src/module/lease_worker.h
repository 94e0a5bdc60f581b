// Starts the background worker, whose code is in the library snowflake_leases.
#pragma once

namespace snowflake {

void register_lease_worker();

}  // namespace snowflake
