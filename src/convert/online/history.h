// A row version's history: which transactions made it and ended it.
#pragma once

#include "convert/online/support.h"

namespace snowflake {

struct Life {
  TransactionId born;  // FrozenTransactionId if every snapshot sees that
  TransactionId died;  // invalid while the version is live

  [[nodiscard]] bool is_live() const { return !TransactionIdIsValid(died); }
  [[nodiscard]] bool is_seen_by_all() const { return born == FrozenTransactionId && is_live(); }
};

// Decides what a copy has to hold of each version in its table.
class History {
 public:
  // It keeps VACUUM off the copy until the transaction ends.
  History(Relation table, Oid copy, Snapshot snapshot);

  // The life, as far as the snapshot knows it, of a version that was fetched with SnapshotAny.
  // Empty if its transaction has not committed for that snapshot, or if nobody can see it any more.
  std::optional<Life> life_of(TupleTableSlot* row);

  // Call it once the versions have been read.
  void close();

 private:
  std::optional<Life> read_header(HeapTuple version, Buffer page) const;
  void forget(TransactionId transaction);

  Relation copy_;
  Snapshot snapshot_;
  TransactionId horizon_;
  TransactionId newest_forgotten_ = InvalidTransactionId;
};

// No snapshot that this server knows of sees a transaction before this one as running.
TransactionId horizon_of(Relation table);

// A standby without hot_standby_feedback can have snapshots that are older than the horizon. This
// makes it cancel those that do not see the transaction as ended, as a record of VACUUM's would.
void cancel_older_standby_snapshots(Relation copy, TransactionId transaction);

}  // namespace snowflake
