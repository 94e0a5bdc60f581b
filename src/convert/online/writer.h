// Writes a table's rows to its copy, one page of the table at a time, and keeps the map.
#pragma once

#include "convert/online/watch.h"

namespace snowflake {

// It runs the code in the table's indexes and checks, so use it within as_owner().
class Writer {
 public:
  Writer(const Watch& watch, Relation table);
  void close();

  // Whatever the copy has for that place is deleted. The row, if any, is put there instead.
  void replace(ItemPointerData place, TupleTableSlot* row);
  // Afterwards the same places can be replaced again.
  void flush();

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
  void end_page();

  Relation table_;
  Relation copy_;
  Relation map_;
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
  std::span<Datum> values_;
  std::span<bool> nulls_;
};

}  // namespace snowflake
