// The server gives every row that is written the ID of the transaction that writes it, and its WAL
// records have no room for another. So the headers are changed afterwards, under generic WAL.
#include "convert/online/stamps.h"

extern "C" {
#include "access/generic_xlog.h"
}

namespace snowflake {
namespace {

using Stamp = Stamps::Stamp;

constexpr size_t kFirstRoom = 1024;

bool is_erasure(const Stamp& stamp) { return !TransactionIdIsValid(stamp.life.born); }
BlockNumber page_of(const Stamp& stamp) { return ItemPointerGetBlockNumberNoCheck(&stamp.row); }

// A large round can insert a row and then erase it.
uint64_t turn_of(const Stamp& stamp) {
  return uint64_t{page_of(stamp)} << 32 | uint64_t{stamp.row.ip_posid} << 1 |
         (is_erasure(stamp) ? 1 : 0);
}

// What the conversion's own transaction wrote to the table commits with the copy's row anyway.
bool is_foreign(TransactionId transaction) {
  return TransactionIdIsValid(transaction) && !TransactionIdIsCurrentTransactionId(transaction);
}

// It relies on heap_delete() to have left a plain xmax, which is no multixact and has no hint. The
// hints that it sets are safe, since the commits that they tell of are earlier in the WAL.
void rewrite_header(HeapTupleHeader header, const Stamp& stamp) {
  const auto [born, died] = stamp.life;
  if (is_erasure(stamp)) {
    header->t_infomask &= ~HEAP_XMIN_FROZEN;
    HeapTupleHeaderSetXmin(header, HeapTupleHeaderGetRawXmax(header));
    return;
  }
  if (born == FrozenTransactionId) {
    header->t_infomask |= HEAP_XMIN_FROZEN;
  } else if (is_foreign(born)) {
    HeapTupleHeaderSetXmin(header, born);
    header->t_infomask |= HEAP_XMIN_COMMITTED;
  }
  // A combo command ID is only for a row whose xmin and xmax are both ours.
  if (!stamp.life.is_live()) HeapTupleHeaderSetCmax(header, FirstCommandId, false);
  if (is_foreign(died)) {
    HeapTupleHeaderSetXmax(header, died);
    header->t_infomask |= HEAP_XMAX_COMMITTED;
  }
}

// Until it is stamped, nothing prunes or moves to another offset a row that we have written. Our
// insert or delete has also cleared its page's bits in the visibility map.
HeapTupleHeader find_header(Page page, const Stamp& stamp) {
  const OffsetNumber offset = stamp.row.ip_posid;
  if (offset <= PageGetMaxOffsetNumber(page) && ItemIdIsNormal(PageGetItemId(page, offset))) {
    auto* header =
        reinterpret_cast<HeapTupleHeader>(PageGetItem(page, PageGetItemId(page, offset)));
    if (TransactionIdIsCurrentTransactionId(is_erasure(stamp)
                                                ? HeapTupleHeaderGetRawXmax(header)
                                                : HeapTupleHeaderGetRawXmin(header))) {
      return header;
    }
  }
  elog(ERROR, "row (%u,%u) of a copy is not the one that was written", page_of(stamp), offset);
}

// generic_redo() patches bytes at fixed positions. So it relies on heap_redo() to lay a page out as
// the primary did, which wal_consistency_checking demands of it.
void rewrite_headers(Relation heap, std::span<const Stamp> stamps) {
  BufferAccessStrategy ring = GetAccessStrategy(BAS_BULKWRITE);
  for (auto next = stamps.begin(); next != stamps.end();) {
    const BlockNumber number = page_of(*next);
    const Buffer buffer = ReadBufferExtended(heap, MAIN_FORKNUM, number, RBM_NORMAL, ring);
    LockBuffer(buffer, BUFFER_LOCK_EXCLUSIVE);
    GenericXLogState* record = GenericXLogStart(heap);
    Page page = GenericXLogRegisterBuffer(record, buffer, 0);
    for (; next != stamps.end() && page_of(*next) == number; ++next) {
      rewrite_header(find_header(page, *next), *next);
    }
    GenericXLogFinish(record);
    UnlockReleaseBuffer(buffer);
  }
  FreeAccessStrategy(ring);
}

}  // namespace

// Frozen, the mark's insertion outlasts a rollback, and its deletion does not.
void leave_mark(const Watch& watch, Mark mark) {
  Relation map = table_open(watch.map, RowExclusiveLock);
  const Stamp row{add_and_delete_mark(map, mark), {FrozenTransactionId, GetCurrentTransactionId()}};
  rewrite_headers(map, {&row, 1});
  table_close(map, NoLock);
}

void Stamps::add(ItemPointerData row, Life life) {
  if (count_ == room_.size()) {
    const size_t size = std::max(2 * count_, kFirstRoom);
    void* memory = room_.empty() ? MemoryContextAlloc(TopTransactionContext, size * sizeof(Stamp))
                                 : repalloc_huge(room_.data(), size * sizeof(Stamp));
    room_ = {static_cast<Stamp*>(memory), size};
  }
  room_[count_++] = {row, life};
}

bool Stamps::exceed_memory() const {
  return count_ * sizeof(Stamp) / 1024 > static_cast<size_t>(maintenance_work_mem);
}

void Stamps::write(Oid heap) {
  if (count_ == 0) return;
  const std::span stamps = room_.first(std::exchange(count_, 0));
  if (!std::ranges::is_sorted(stamps, {}, turn_of)) std::ranges::sort(stamps, {}, turn_of);
  Relation relation = table_open(heap, RowExclusiveLock);
  HOLD_INTERRUPTS();  // A cancel in here would cost the whole copy.
  leave_mark(watch_, Mark::kStamped);
  rewrite_headers(relation, stamps);
  RESUME_INTERRUPTS();
  table_close(relation, NoLock);
  pfree(std::exchange(room_, {}).data());
}

}  // namespace snowflake
