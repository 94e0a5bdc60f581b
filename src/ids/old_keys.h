// The database's largest old key. Keys from before a conversion have no time.
#pragma once

#include "generator/catalog/catalog.h"

namespace snowflake {

struct OldKeysCache {
  int64_t first_new_key;
  uint64_t read_at;  // as in CatalogCache
};

extern OldKeysCache old_keys_cache;

void read_old_keys();

// One above the largest old key, or INT64_MIN if there is none.
inline int64_t first_new_key() {
  while (old_keys_cache.read_at != catalog_cache.invalidations) read_old_keys();
  return old_keys_cache.first_new_key;
}

// What the record says, which kept sequences may add to.
std::optional<int64_t> recorded_old_keys();

// Keys up to this one are taken for a sequence's on sight.
int64_t largest_small_key(const Layout& layout);

// Old keys must end below this, or new IDs would count among them.
int64_t first_present_id(const Layout& layout);

}  // namespace snowflake
