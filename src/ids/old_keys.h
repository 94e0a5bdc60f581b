// Old keys are from before a conversion, and have no time. They are the layout's small keys, and
// those up to the bound that snowflake_set_old_keys() has recorded.
#pragma once

#include "generator/catalog/catalog.h"

namespace snowflake {

struct OldKeys {
  int64_t largest;
  uint64_t read_at;  // as in CatalogCache
};

extern OldKeys old_keys_cache;

void read_old_keys();

inline const OldKeys& old_keys() {
  while (old_keys_cache.read_at != catalog_cache.invalidations) read_old_keys();
  return old_keys_cache;
}

inline int64_t first_new_key() { return old_keys().largest + 1; }

}  // namespace snowflake
