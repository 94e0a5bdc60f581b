// The background worker that leases this server's shards from the registry.
#pragma once

namespace snowflake {

void register_lease_worker();

}  // namespace snowflake
