// Old keys are from before a conversion, and have no time. They are the layout's small keys, and
// those up to the bound that snowflake_set_old_keys() has recorded.
#pragma once

#include "generator/catalog/catalog.h"

namespace snowflake {

struct OldKeys {
  int64_t largest;
  int32_t first_shard;  // of those that snowflake_spread_old_keys() has chosen
  int32_t shard_count;  // 0 if they are not spread
  uint64_t read_at;     // as in CatalogCache
};

extern EXPORTED OldKeys old_keys_cache;

EXPORTED void read_old_keys();

inline const OldKeys& old_keys() {
  while (old_keys_cache.read_at != catalog_cache.invalidations) read_old_keys();
  return old_keys_cache;
}

inline int64_t first_new_key() { return old_keys().largest + 1; }

// The shard of an old key, if they are spread. Otherwise a key's shard is in its bits.
inline std::optional<int64_t> spread_shard(int64_t key) {
  const auto [largest, first, count, read_at] = old_keys();
  if (count == 0 || key > largest) return std::nullopt;
  return first + (key % count + count) % count;
}

}  // namespace snowflake
