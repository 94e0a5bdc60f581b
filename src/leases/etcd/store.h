// The registry in etcd. There is no registry process: each holder reads the state, decides, and
// writes the result if nobody has changed what it read.
#pragma once

#include "leases/etcd/keys.h"

namespace snowflake::etcd {

class Store {
 public:
  Store(Address address, bool (*is_interrupted)()) : client_(std::move(address), is_interrupted) {}

  // A result lasts as long as the arena, and until the next call. A store serves one holder.
  Decision lease(const LeaseRequest& request, Arena arena);
  Decision revoke(int32_t shard, bool forget_future, int64_t period_ms, Arena arena);
  RegistryState read();

  // Whether nothing compacts etcd, so that renewals will fill it. Looks once in a while.
  bool keeps_old_revisions();

 private:
  std::optional<Decision> try_lease(const LeaseRequest& request, Arena arena);
  void load();
  void watch_for_restore();

  Client client_;
  Snapshot known_;
  bool knows_only_own_part_ = false;

  // What etcd has confirmed, and would lack after a restore.
  std::string cluster_id_;
  int64_t revision_ = 0;
  int64_t confirmed_request_ = 0;
  bool has_seen_fence_ = false;
  bool has_lost_writes_ = false;

  int64_t next_look_ms_ = 0;
  bool keeps_old_revisions_ = false;
};

}  // namespace snowflake::etcd
