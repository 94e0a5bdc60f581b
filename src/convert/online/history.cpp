#include "convert/online/history.h"

extern "C" {
#include "access/nbtxlog.h"
#include "access/xloginsert.h"
}

namespace snowflake {
namespace {

// An invalid ID precedes every other.
TransactionId later_of(TransactionId a, TransactionId b) {
  return TransactionIdPrecedes(a, b) ? b : a;
}

}  // namespace

// A standby's feedback can move the server's horizon back, but not past what VACUUM has frozen.
TransactionId horizon_of(Relation table) {
  return later_of(GetOldestNonRemovableTransactionId(table), table->rd_rel->relfrozenxid);
}

// Mirrors _bt_log_reuse_page(), whose record is the only one that changes no page: all that
// btree_xlog_reuse_page() does is to resolve the conflict, in the database that the record names.
void cancel_older_standby_snapshots(Relation copy, TransactionId transaction) {
  if (!TransactionIdIsNormal(transaction) || !XLogStandbyInfoActive() || !RelationNeedsWAL(copy)) {
    return;
  }
  const FullTransactionId next = ReadNextFullTransactionId();
  const FullTransactionId full{next.value - (XidFromFullTransactionId(next) - transaction)};
#if PG_VERSION_NUM < 160000
  xl_btree_reuse_page record{copy->rd_node, 0, full};
#else
  xl_btree_reuse_page record{copy->rd_locator, 0, full, false};
#endif
  XLogBeginInsert();
  XLogRegisterData(reinterpret_cast<char*>(&record), SizeOfBtreeReusePage);
  XLogInsert(RM_BTREE_ID, XLOG_BTREE_REUSE_PAGE);
}

// VACUUM would raise the copy's relfrozenxid past IDs that are about to be written into it.
History::History(Relation table, Oid copy, Snapshot snapshot)
    : copy_(table_open(copy, ShareUpdateExclusiveLock)),
      snapshot_(snapshot),
      horizon_(later_of(horizon_of(table), copy_->rd_rel->relfrozenxid)) {}

void History::close() {
  cancel_older_standby_snapshots(copy_, newest_forgotten_);
  table_close(copy_, NoLock);
}

void History::forget(TransactionId transaction) {
  newest_forgotten_ = later_of(newest_forgotten_, transaction);
}

// The server alone decides what is live, so no mistake here can lose a row. The rest mirrors
// HeapTupleSatisfiesMVCC(): a version that the snapshot does not see, though it sees its xmin as
// committed, was ended by its xmax. That can be a multixact, of the updater and of lockers.
std::optional<Life> History::read_header(HeapTuple version, Buffer page) const {
  const bool is_live = HeapTupleSatisfiesVisibility(version, snapshot_, page);
  HeapTupleHeader header = version->t_data;
  const TransactionId born = HeapTupleHeaderGetXmin(header);
  if (is_live) return Life{born, InvalidTransactionId};
  if (HeapTupleHeaderXminInvalid(header) || !TransactionIdIsValid(born)) return std::nullopt;
  if (XidInMVCCSnapshot(born, snapshot_) || !TransactionIdDidCommit(born)) return std::nullopt;
  return Life{born, HeapTupleHeaderGetUpdateXid(header)};
}

std::optional<Life> History::life_of(TupleTableSlot* row) {
  // Under the lock, VACUUM cannot freeze the version and then truncate what pg_xact says of it.
  const auto* slot = reinterpret_cast<BufferHeapTupleTableSlot*>(row);
  LockBuffer(slot->buffer, BUFFER_LOCK_SHARE);
  std::optional<Life> life = read_header(slot->base.tuple, slot->buffer);
  LockBuffer(slot->buffer, BUFFER_LOCK_UNLOCK);
  if (!life.has_value()) return std::nullopt;

  if (!life->is_live() && TransactionIdPrecedes(life->died, horizon_)) {
    forget(life->died);
    return std::nullopt;
  }
  // No ID in a table may be older than its relfrozenxid.
  if (TransactionIdPrecedes(life->born, copy_->rd_rel->relfrozenxid)) {
    forget(std::exchange(life->born, FrozenTransactionId));
  }
  return life;
}

}  // namespace snowflake
