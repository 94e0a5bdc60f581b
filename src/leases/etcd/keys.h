// The registry's keys under its prefix: fence, shards, and holders/<id> for each holder.
#pragma once

#include <map>

#include "leases/etcd/client.h"
#include "leases/etcd/records.h"

namespace snowflake::etcd {

// The keys at one moment, or some of them. A key that does not exist has revision 0.
struct Snapshot {
  std::vector<Holder> holders;
  std::vector<ShardRun> runs;
  Fence fence{};
  bool needs_fence = false;
  std::string members;

  std::map<HolderId, int64_t> holder_revisions;
  int64_t runs_revision = 0;
  int64_t fence_revision = 0;

  RegistryState state() const { return {holders, runs, fence.fence_ms, needs_fence}; }
};

Snapshot read_keys(Client& client);

// Writes the difference, unless the fence or a key that it writes has changed since the snapshot.
// Returns whether it did, and then makes the snapshot the new state.
//
// A holder's key is written whenever its shards change, which is how a renewal can do without
// reading them. So name the holder whose shards do in `affected`, in case its record stays the
// same.
bool write_keys(Client& client, Snapshot& snapshot, const RegistryState& state,
                const HolderId& affected);

}  // namespace snowflake::etcd
