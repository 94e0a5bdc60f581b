// What the catalog says of the extension in this database, cached for each backend.
#pragma once

#include "core/layout.h"

#include "pg/catalog/citus_node.h"
#include "pg/support/problem.h"

namespace snowflake {

// The last two hold a layout's fingerprint. 1.0's SQL lacks the last, which then reads as 0.
enum SequenceRole : size_t { kLiveHorizon, kDumpedHorizon, kLayoutInUse, kDumpedLayout };

enum class LayoutSource {
  own,          // the record, or the default for want of one
  unshared,     // the same under Citus, where no worker has a copy of it
  coordinator,  // its answer to a Citus worker
  unconfirmed,  // the coordinator gave none
};

struct Catalog {
  std::array<Oid, 4> sequences;  // by SequenceRole
  Oid schema;
  Layout layout;
  Oid ignored_record;  // a record of the layout that is not trusted
  LayoutSource source;
  CitusNode citus;

  bool operator==(const Catalog&) const = default;
};

struct CatalogCache {
  Catalog catalog;
  uint64_t invalidations = 1;
  uint64_t loaded_at = 0;  // the count of invalidations when catalog was read and found sound
};

extern CatalogCache catalog_cache;

// Its layout may be one that stands in for a lost record.
const Catalog& unchecked_catalog();

// Set if the database's layout may not be the catalog's.
std::optional<Problem> layout_problem(const Catalog& found);

void load_catalog();

inline const Catalog& catalog() {
  while (catalog_cache.loaded_at != catalog_cache.invalidations) load_catalog();
  return catalog_cache.catalog;
}

// 0 if it was never set.
int64_t read_sequence(const Catalog& found, SequenceRole role);

// The fingerprint of the layout that the database's IDs were made in, or else of the one that was
// set or restored, or else 0.
int64_t expected_fingerprint(const Catalog& found);

// Never 0.
int64_t fingerprint(const Layout& layout);

}  // namespace snowflake
