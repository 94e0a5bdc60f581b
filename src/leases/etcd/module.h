// What the extension's library sees of the module for etcd. No exception comes out of it.
#pragma once

#include "core/registry.h"

namespace snowflake::etcd {

struct Caller {
  const char* address;  // snowflake.registry
  int64_t period_ms;
  bool (*is_interrupted)();
};

// It lasts until the next call.
struct Outcome {
  const char* failure;  // null if all went well; it never holds a secret
  Decision decision{};
  const char* warning = "";
};

struct Module {
  Outcome (*lease)(const Caller& caller, const LeaseRequest& request) noexcept;
  Outcome (*revoke)(const Caller& caller, int32_t shard, bool forget_future) noexcept;
  Outcome (*read)(const Caller& caller) noexcept;
};

// Raise its number with any change to these types or to those of core/registry.h: after a package
// upgrade, an old library can load a new module.
inline constexpr const char* kModuleSymbol = "snowflake_etcd_module_1";

}  // namespace snowflake::etcd
