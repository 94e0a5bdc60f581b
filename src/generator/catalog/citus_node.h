// This database's place in a Citus cluster. We read Citus's metadata, and link to none of its code.
#pragma once

#include "support/server.h"

namespace snowflake {

enum class CitusRole {
  not_installed,
  not_added,  // to a cluster
  coordinator,
  worker,
};

struct CitusNode {
  CitusRole role;
  std::optional<int32_t> group;  // unique in the cluster; known if the node has the metadata
  bool has_peers;                // whether the cluster has another node that takes writes

  bool operator==(const CitusNode&) const = default;
};

bool is_citus_installed();

// A change to it counts as an invalidation of the catalog cache.
CitusNode read_citus_node();

// Whether Citus keeps the function the same on every node.
bool is_distributed(Oid function);

}  // namespace snowflake
