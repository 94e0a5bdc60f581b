#include "convert/online/frozen.h"

#include "convert/online/stamps.h"

namespace snowflake {

// A frozen row keeps its xmin, by which it is found again. So no older row of the copy may have the
// same ID from before a wraparound.
bool begin_frozen_inserts(const Watch& watch, const Sentinel& sentinel) {
  constexpr uint64_t kOldestWatch = 1 << 30;
  if (GetTopFullTransactionId().value - sentinel.watched_since.value > kOldestWatch) return false;
  leave_mark(watch, Mark::kInsertedFrozen);
  return true;
}

// The rows can be on any page that had room.
bool erase_aborted_inserts(const Watch& watch) {
  Relation map = table_open(watch.map, RowExclusiveLock);
  const std::optional<TransactionId> aborted = take_mark(map, Mark::kInsertedFrozen);
  table_close(map, NoLock);
  if (!aborted.has_value()) return false;

  Stamps stamps(watch);
  Relation copy = table_open(watch.copy, RowExclusiveLock);
  TableScanDesc scan =
      table_beginscan_strat(copy, GetActiveSnapshot(), 0, nullptr, true, /*allow_sync=*/false);
  while (HeapTuple row = heap_getnext(scan, ForwardScanDirection)) {
    if (HeapTupleHeaderGetRawXmin(row->t_data) != *aborted) continue;
    simple_heap_delete(copy, &row->t_self);
    stamps.add_erasure(row->t_self);
  }
  table_endscan(scan);
  table_close(copy, NoLock);
  stamps.write_to_copy();
  return true;
}

}  // namespace snowflake
