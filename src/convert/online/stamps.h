// Stamps: the transaction IDs that rows of a copy are to get in place of the conversion's own.
#pragma once

#include "convert/online/history.h"
#include "convert/online/watch.h"

namespace snowflake {

void leave_mark(const Watch& watch, Mark mark);

// Those of one copy, in one transaction.
class Stamps {
 public:
  explicit Stamps(const Watch& watch) : watch_(watch) {}

  [[nodiscard]] const Watch& watch() const { return watch_; }

  // For a row that this transaction has inserted, and has deleted again unless it is live.
  void add(ItemPointerData row, Life life);
  // For a row that this transaction has deleted, and that no snapshot is to see.
  void add_erasure(ItemPointerData row) { add(row, {InvalidTransactionId, InvalidTransactionId}); }

  [[nodiscard]] bool exceed_memory() const;

  // These cannot be rolled back. Unless the transaction then commits, the watch is void.
  void write_to_copy() { write(watch_.copy); }
  void write_to_swapped_table() { write(watch_.table); }

  struct Stamp {
    ItemPointerData row;
    Life life;
  };

 private:
  void write(Oid heap);

  Watch watch_;
  std::span<Stamp> room_;
  size_t count_ = 0;
};

}  // namespace snowflake
