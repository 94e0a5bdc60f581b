// The map: where each row of a table lies in its copy. It has one row for each page of the table.
#pragma once

#include "convert/online/support.h"

namespace snowflake {

// A crash or a failover empties the map and the logs. So the map also holds this sentinel, whose
// absence tells that from a table with no writes.
struct Sentinel {
  std::array<char, 32> fingerprint;  // of the catalog rows that the copy relies on
  BlockNumber next_page;             // to be copied
  BlockNumber end_page;              // The rows from here on were all logged.
};

// By offset, less one. Those with no row are invalid.
using Places = std::array<ItemPointerData, MaxHeapTuplesPerPage>;

Oid make_map(Oid table);

// Only the session that has claimed the table writes to its map.
std::optional<Sentinel> read_sentinel(Relation map);
void write_sentinel(Relation map, const Sentinel& sentinel);
Places read_places(Relation map, BlockNumber page);
void write_places(Relation map, BlockNumber page, const Places& places);

}  // namespace snowflake
