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
  FullTransactionId watched_since;
  BlockNumber next_repair;  // the copy's page that is to be searched for an aborted batch's rows
};

// What the copy has for a place in the table: a live row, a dead one, or nothing. VACUUM can remove
// a dead row and reuse its ctid, so the entry for one holds its xmax instead, with an offset of 0.
struct Entry {
  ItemPointerData row;

  static Entry dead(TransactionId died) {
    Entry entry{};
    ItemPointerSetBlockNumber(&entry.row, died);
    return entry;
  }
  [[nodiscard]] bool is_live() const { return row.ip_posid != InvalidOffsetNumber; }
  [[nodiscard]] TransactionId died() const {
    return is_live() ? InvalidTransactionId : ItemPointerGetBlockNumberNoCheck(&row);
  }
};

// By offset, less one.
using Places = std::array<Entry, MaxHeapTuplesPerPage>;

Oid make_map(Oid table);

// Only the session that has claimed the table writes to its map.
std::optional<Sentinel> read_sentinel(Relation map);
void write_sentinel(Relation map, const Sentinel& sentinel);
Places read_places(Relation map, BlockNumber page);
void write_places(Relation map, BlockNumber page, const Places& places);

// A mark is a row that shows only if the transaction that left it has aborted. It says what that
// transaction may have done to the copy, which the rollback has not undone. The values are keys.
enum class Mark : int8_t { kStamped = -2, kInsertedFrozen = -3 };

ItemPointerData add_and_delete_mark(Relation map, Mark mark);
bool has_mark(Relation map, Mark mark);
// These two are for the session that has claimed the table. The first gives the transaction's ID.
std::optional<TransactionId> read_mark(Relation map, Mark mark);
void delete_mark(Relation map, Mark mark);

}  // namespace snowflake
