#include "convert/online/frozen.h"

#include "convert/online/stamps.h"

namespace snowflake {
namespace {

// Returns whether the pages reach the copy's end.
bool erase_rows_of(TransactionId aborted, BlockNumber first, BlockNumber pages, Stamps& stamps) {
  Relation copy = table_open(stamps.watch().copy, RowExclusiveLock);
  TableScanDesc scan =
      table_beginscan_strat(copy, GetActiveSnapshot(), 0, nullptr, true, /*allow_sync=*/false);
  const BlockNumber end = reinterpret_cast<HeapScanDesc>(scan)->rs_nblocks;
  const BlockNumber left = end - std::min(first, end);  // VACUUM may have cut some off.
  if (left > 0) {
    heap_setscanlimits(scan, first, std::min(pages, left));
    while (HeapTuple row = heap_getnext(scan, ForwardScanDirection)) {
      if (HeapTupleHeaderGetRawXmin(row->t_data) != aborted) continue;
      simple_heap_delete(copy, &row->t_self);
      stamps.add_erasure(row->t_self);
    }
  }
  table_endscan(scan);
  table_close(copy, NoLock);
  return left <= pages;
}

}  // namespace

// A frozen row keeps its xmin, by which it is found again. So no older row of the copy may have the
// same ID from before a wraparound.
bool begin_frozen_inserts(const Watch& watch, const Sentinel& sentinel) {
  constexpr uint64_t kOldestWatch = 1 << 30;
  if (GetTopFullTransactionId().value - sentinel.watched_since.value > kOldestWatch) return false;
  leave_mark(watch, Mark::kInsertedFrozen);
  return true;
}

// The rows can be on any page that had room.
bool erase_aborted_inserts(const Watch& watch, Sentinel sentinel) {
  constexpr BlockNumber kStretchPages = 1024;
  Relation map = table_open(watch.map, RowExclusiveLock);
  const std::optional<TransactionId> aborted = read_mark(map, Mark::kInsertedFrozen);
  Stamps stamps(watch);
  if (aborted.has_value()) {
    const bool is_last = erase_rows_of(*aborted, sentinel.next_repair, kStretchPages, stamps);
    sentinel.next_repair = is_last ? 0 : sentinel.next_repair + kStretchPages;
    write_sentinel(map, sentinel);
    if (is_last) delete_mark(map, Mark::kInsertedFrozen);
  }
  table_close(map, NoLock);
  stamps.write_to_copy();
  return aborted.has_value();
}

}  // namespace snowflake
