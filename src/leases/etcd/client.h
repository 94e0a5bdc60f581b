// Transactions on an etcd cluster, through whichever of its members answers.
#pragma once

#include <optional>

#include "core/registry.h"

#include "leases/etcd/http.h"
#include "leases/etcd/json.h"

namespace snowflake::etcd {

int64_t monotonic_ms();

class Client {
 public:
  Client(Address address, bool (*is_interrupted)());

  const Address& address() const { return address_; }

  // A transaction whose reply is lost is sent again, so its comparisons must fail the second time.
  Json transact(const Json& transaction);

  // The ids of the cluster's members, in order.
  std::string members();

  // Whether etcd has yet to compact this revision away.
  bool has_revision(const std::string& key, int64_t revision);

  // Of the last reply.
  const std::string& cluster_id() const { return cluster_id_; }
  int64_t revision() const { return revision_; }

  // After a reply. The time is by its Date header.
  RegistryClock clock(int64_t period_ms) const;

 private:
  Response post(const char* path, const std::string& body);
  void log_in();
  void note_reply(const Json& reply, const Response& response, int64_t sent_ms);

  Address address_;
  Http http_;
  size_t endpoint_ = 0;
  std::string token_;

  std::string cluster_id_;
  int64_t revision_ = 0;
  int64_t raft_term_ = 0;
  int64_t date_less_monotonic_ms_ = 0;
  int64_t most_lag_ms_ = 0;                 // by how much that may be too low
  std::optional<int64_t> disturbed_at_ms_;  // monotonic: when holders last could not renew
};

}  // namespace snowflake::etcd
