// The registry in etcd, by way of a module that is loaded when it is first needed.
#pragma once

#include "leases/registry_client.h"

namespace snowflake {

// Whether snowflake.registry names etcd.
bool uses_etcd();

Reply ask_etcd(const LeaseRequest& request);

// These raise an error on failure. A result lasts until the next call.
Decision revoke_in_etcd(int32_t shard, bool forget_future);
RegistryState leases_in_etcd();

}  // namespace snowflake
