#include "convert/online/writer.h"

#include "convert/online/sides.h"

namespace snowflake {

Writer::Writer(const Watch& watch, Relation table)
    : table_(table),
      copy_(table_open(watch.copy, RowExclusiveLock)),
      map_(table_open(watch.map, RowExclusiveLock)),
      widened_(widened_columns(watch)),
      executor_(CreateExecutorState()),
      bulk_(GetBulkInsertState()),
      lasting_(CurrentMemoryContext),
      page_memory_(AllocSetContextCreate(CurrentMemoryContext, "page", 65536, 65536, 1048576)),
      values_(make_array<Datum>(RelationGetNumberOfAttributes(table))),
      nulls_(make_array<bool>(RelationGetNumberOfAttributes(table))) {
  prepare_checks();
  prepare_indexes();
}

// A check on a widened column can come out otherwise, and the swap validates it on no rows.
void Writer::prepare_checks() {
  const TupleConstr* constraints = RelationGetDescr(table_)->constr;
  if (constraints == nullptr) return;
  for (const ConstrCheck& check : std::span(constraints->check, constraints->num_check)) {
    auto* condition = static_cast<Node*>(stringToNode(check.ccbin));
    bool reads_widened = false;
    ListCell* column = nullptr;
    foreach (column, pull_var_clause(condition, 0)) {
      reads_widened |=
          bms_is_member(std::max<int>(lfirst_node(Var, column)->varattno, 0), widened_);
    }
    if (!check.ccvalid || !reads_widened) continue;
    checks_ = lappend(checks_, ExecPrepareExpr(check_on(copy_, table_, condition), executor_));
    check_names_ = lappend(check_names_, pstrdup(check.ccname));
  }
}

void Writer::prepare_indexes() {
  List* indexes = RelationGetIndexList(copy_);
  indexes_ = make_array<Index>(list_length(indexes));
  ListCell* cell = nullptr;
  foreach (cell, indexes) {
    Relation index = index_open(lfirst_oid(cell), RowExclusiveLock);
    IndexInfo* info = BuildIndexInfo(index);
    indexes_[foreach_current_index(cell)] = {index, info,
                                             ExecPrepareQual(info->ii_Predicate, executor_)};
  }
}

void Writer::close() {
  flush();
  for (const Index& index : indexes_) {
#if PG_VERSION_NUM >= 170000
    index_insert_cleanup(index.relation, index.info);
#endif
    index_close(index.relation, NoLock);
  }
  for (TupleTableSlot* row : rows_) {
    if (row != nullptr) ExecDropSingleTupleTableSlot(row);
  }
  FreeBulkInsertState(bulk_);
  FreeExecutorState(executor_);
  MemoryContextDelete(page_memory_);
  table_close(map_, NoLock);
  table_close(copy_, NoLock);
}

// The slot fills in the columns that were added with a default after the row was written.
HeapTuple Writer::widen(TupleTableSlot* row) {
  slot_getallattrs(row);
  for (int i = 0; i < std::ssize(values_); ++i) {
    const auto* column = TupleDescAttr(RelationGetDescr(table_), i);
    values_[i] = row->tts_values[i];
    nulls_[i] = row->tts_isnull[i] || column->attisdropped;
    if (!nulls_[i] && bms_is_member(i + 1, widened_)) {
      values_[i] = Int64GetDatum(column->atttypid == INT2OID ? DatumGetInt16(values_[i])
                                                             : DatumGetInt32(values_[i]));
    }
  }
  return heap_form_tuple(RelationGetDescr(copy_), values_.data(), nulls_.data());
}

void Writer::replace(ItemPointerData place, TupleTableSlot* row) {
  const BlockNumber page = ItemPointerGetBlockNumber(&place);
  const OffsetNumber offset = ItemPointerGetOffsetNumber(&place);
  MemoryContext caller = MemoryContextSwitchTo(page_memory_);
  if (page != page_) {
    end_page();
    page_ = page;
    places_ = read_places(map_, page);
  }
  ItemPointerData& copied = places_[offset - 1];
  if (ItemPointerIsValid(&copied)) delete_as_moved(copy_, &copied);
  ItemPointerSetInvalid(&copied);
  if (row != nullptr) {
    HeapTuple widened = widen(row);
    MemoryContextSwitchTo(lasting_);
    if (rows_[pending_] == nullptr) {
      rows_[pending_] = MakeSingleTupleTableSlot(RelationGetDescr(copy_), &TTSOpsHeapTuple);
    }
    ExecStoreHeapTuple(widened, rows_[pending_], true);
    offsets_[pending_++] = offset;
  }
  MemoryContextSwitchTo(caller);
}

void Writer::check(TupleTableSlot* row) {
  row->tts_tableOid = RelationGetRelid(table_);
  for (int i = 0; i < list_length(checks_); ++i) {
    if (!ExecCheck(static_cast<ExprState*>(list_nth(checks_, i)),
                   GetPerTupleExprContext(executor_))) {
      fail({ERRCODE_CHECK_VIOLATION,
            psprintf("check constraint \"%s\" of %s is violated by some row once it is widened",
                     static_cast<char*>(list_nth(check_names_, i)),
                     name_of(RelationGetRelid(table_))),
            "Make the check mean the same for bigint, and resume."});
    }
  }
}

// In the middle of a round a key can be there twice, so uniqueness is not checked. At its end the
// copy has what the table had at one moment.
void Writer::index(TupleTableSlot* row) {
  std::array<Datum, INDEX_MAX_KEYS> values;
  std::array<bool, INDEX_MAX_KEYS> nulls;
  for (const Index& index : indexes_) {
    if (!index.info->ii_ReadyForInserts) continue;
    if (!ExecQual(index.predicate, GetPerTupleExprContext(executor_))) continue;
    FormIndexDatum(index.info, row, executor_, values.data(), nulls.data());
    index_insert(index.relation, values.data(), nulls.data(), &row->tts_tid, copy_, UNIQUE_CHECK_NO,
                 false, index.info);
  }
}

// The insert fetches each TOASTed value, and stores it again in the copy's own TOAST table.
void Writer::end_page() {
  if (page_ == InvalidBlockNumber) return;
  MemoryContext caller = MemoryContextSwitchTo(page_memory_);
  if (pending_ > 0) {
    table_multi_insert(copy_, rows_.data(), pending_, GetCurrentCommandId(true), 0, bulk_);
  }
  for (int i = 0; i < pending_; ++i) {
    places_[offsets_[i] - 1] = rows_[i]->tts_tid;
    GetPerTupleExprContext(executor_)->ecxt_scantuple = rows_[i];
    check(rows_[i]);
    index(rows_[i]);
    ResetPerTupleExprContext(executor_);
    ExecClearTuple(rows_[i]);
  }
  write_places(map_, page_, places_);
  page_ = InvalidBlockNumber;
  pending_ = 0;
  MemoryContextSwitchTo(caller);
  MemoryContextReset(page_memory_);
  CHECK_FOR_INTERRUPTS();
}

void Writer::flush() {
  end_page();
  CommandCounterIncrement();
}

}  // namespace snowflake
