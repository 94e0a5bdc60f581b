// What the catalog says of the extension in this database, cached for each backend.
#pragma once

#include <array>

#include "core/layout.h"

#include "pg/support/server.h"

namespace snowflake {

enum SequenceRole : size_t { kLiveHorizon, kDumpedHorizon, kLayoutInUse };

struct Catalog {
  std::array<Oid, 3> sequences;  // by SequenceRole
  Oid schema;
  Layout layout;

  bool operator==(const Catalog&) const = default;
};

struct CatalogCache {
  Catalog catalog;
  uint64_t invalidations = 1;
  uint64_t loaded_at = 0;  // the count of invalidations when catalog was read
};

extern CatalogCache catalog_cache;

void load_catalog();

inline const Catalog& catalog() {
  while (catalog_cache.loaded_at != catalog_cache.invalidations) load_catalog();
  return catalog_cache.catalog;
}

// Makes this the database's layout, as of the transaction's commit.
void record_layout(const Layout& layout);

// The extension's objects are written on behalf of roles that have no rights on them. An error
// restores the role by itself.
template <typename Action>
void as_superuser(Action action) {
  Oid role = InvalidOid;
  int context = 0;
  GetUserIdAndSecContext(&role, &context);
  SetUserIdAndSecContext(BOOTSTRAP_SUPERUSERID, context | SECURITY_LOCAL_USERID_CHANGE);
  action();
  SetUserIdAndSecContext(role, context);
}

}  // namespace snowflake
