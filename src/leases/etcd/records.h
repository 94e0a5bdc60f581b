// The registry's state as values in etcd, each a JSON text.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/registry.h"

namespace snowflake::etcd {

struct Fence {
  int64_t fence_ms;
  std::string cluster_id;  // of the cluster that it was set in
  std::string members;     // that cluster's; empty if a release before 1.2 set it
};

std::string to_hex(const HolderId& id);

std::string write_holder(const Holder& holder);
std::string write_runs(std::span<const ShardRun> runs);
std::string write_fence(const Fence& fence);

Holder read_holder(std::string_view hex_id, std::string_view text);
std::vector<ShardRun> read_runs(std::string_view text);
Fence read_fence(std::string_view text);

[[noreturn]] void refuse_records();

}  // namespace snowflake::etcd
