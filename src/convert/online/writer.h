// Writes a table's rows to its copy, one page of the table at a time, and keeps the map.
#pragma once

#include "convert/online/stamps.h"

namespace snowflake {

// It runs the code in the table's indexes and checks, so use it within as_owner().
class Writer {
 public:
  // may_freeze is what begin_frozen_inserts() has returned in this transaction, or else false.
  Writer(const Watch& watch, Relation table, Stamps& stamps, bool may_freeze);
  void close();

  // Erases the live row that the copy has for that place, if any. If there is a life, the row is
  // put there instead. One writer takes each place once, in order.
  void replace(ItemPointerData place, TupleTableSlot* row, std::optional<Life> life);

 private:
  struct Index {
    Relation relation;
    IndexInfo* info;
    ExprState* predicate;
  };

  void prepare_checks();
  void prepare_indexes();
  HeapTuple widen(TupleTableSlot* row);
  void check(TupleTableSlot* row);
  void index(TupleTableSlot* row);
  [[nodiscard]] bool can_insert_frozen() const;
  void end_page();
  void delete_dead_rows();

  Relation table_;
  Relation copy_;
  Relation map_;
  Stamps& stamps_;
  bool may_freeze_;
  Bitmapset* widened_;
  EState* executor_;
  BulkInsertState bulk_;
  MemoryContext lasting_;
  MemoryContext page_memory_;
  List* checks_ = NIL;
  List* check_names_ = NIL;
  std::span<Index> indexes_;

  BlockNumber page_ = InvalidBlockNumber;
  Places places_{};
  int pending_ = 0;
  std::array<TupleTableSlot*, MaxHeapTuplesPerPage> rows_{};
  std::array<OffsetNumber, MaxHeapTuplesPerPage> offsets_{};
  std::array<Life, MaxHeapTuplesPerPage> lives_{};
  std::span<Datum> values_;
  std::span<bool> nulls_;
};

}  // namespace snowflake
