// The worker's changes to the leases in shared memory.
#pragma once

#include "core/shard_list.h"

#include "leases/registry_client.h"

namespace snowflake {

// Lets go of all other shards. Returns a time that every ID of theirs is below: the registry hands
// them on from there.
int64_t stop_issuing_but(const ShardSet& kept);

// Returns how many shards were lost.
int adopt(const Reply& reply, bool pick_one);

}  // namespace snowflake
