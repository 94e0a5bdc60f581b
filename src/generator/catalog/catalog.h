// What the catalog says of the extension in this database, cached for each backend.
#pragma once

#include "core/layout.h"
#include "core/shard_list.h"

#include "generator/catalog/citus_node.h"
#include "support/problem.h"

namespace snowflake {

inline constexpr const char* kInternalSchema = "snowflake_internal";

enum SequenceRole : size_t {
  kLiveHorizon,
  kDumpedHorizon,
  kLayoutInUse,   // a fingerprint
  kDumpedLayout,  // of the layout that was last set or used
  // These are in the user's schema, where any role may have been given the right to set them.
  kShownHorizon,  // written, and never read
  kOldDumpHorizon,
  kOldDumpLayout,
  kSequenceRoles,
};

enum class LayoutSource {
  own,          // the record, or the default for want of one
  unshared,     // the same under Citus, where no worker has a copy of it
  coordinator,  // its answer to a Citus worker
  unconfirmed,  // the coordinator gave none
};

struct Catalog {
  std::array<Oid, kSequenceRoles> sequences;  // InvalidOid for one that is not used
  Oid schema;
  Layout layout;
  Oid ignored_record;  // a record of the layout that is not trusted
  LayoutSource source;
  std::optional<int64_t> coordinators_old_keys;
  std::optional<ShardRange> coordinators_spread;
  CitusNode citus;

  bool operator==(const Catalog&) const = default;
};

struct CatalogCache {
  Catalog catalog;
  uint64_t invalidations = 1;
  uint64_t loaded_at = 0;  // the count of invalidations when catalog was read and found sound
};

extern EXPORTED CatalogCache catalog_cache;

EXPORTED Oid extension_schema();

// Its layout may be one that stands in for a lost record.
EXPORTED const Catalog& unchecked_catalog();

// Set if the database's layout may not be the catalog's.
std::optional<Problem> layout_problem(const Catalog& found);

EXPORTED void load_catalog();

inline const Catalog& catalog() {
  while (catalog_cache.loaded_at != catalog_cache.invalidations) load_catalog();
  return catalog_cache.catalog;
}

}  // namespace snowflake
