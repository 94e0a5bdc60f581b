#include "convert/online/writer.h"

#include "convert/online/sides.h"

extern "C" {
#include "access/heaptoast.h"
}

namespace snowflake {
namespace {

// Our snapshot does not keep a dead version's TOASTed values from being pruned. Once they are gone,
// no snapshot can see the version, and this returns null. heap_fetch_toast_slice() raises the
// error.
HeapTuple fetch_toasted_values(HeapTuple dead, TupleDesc columns) {
  if (!HeapTupleHasExternal(dead)) return dead;
  MemoryContext caller = CurrentMemoryContext;
  HeapTuple whole = nullptr;
  ErrorData* error = try_out(false, [&] {
    MemoryContextSwitchTo(caller);
    whole = toast_flatten_tuple(dead, columns);
  });
  if (error != nullptr && error->sqlerrcode != ERRCODE_DATA_CORRUPTED) ReThrowError(error);
  return whole;
}

}  // namespace

Writer::Writer(const Watch& watch, Relation table, Stamps& stamps, bool may_freeze)
    : table_(table),
      copy_(table_open(watch.copy, RowExclusiveLock)),
      map_(table_open(watch.map, RowExclusiveLock)),
      stamps_(stamps),
      may_freeze_(may_freeze),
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
  end_page();
  CommandCounterIncrement();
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

void Writer::replace(ItemPointerData place, TupleTableSlot* row, std::optional<Life> life) {
  const BlockNumber page = ItemPointerGetBlockNumber(&place);
  const OffsetNumber offset = ItemPointerGetOffsetNumber(&place);
  MemoryContext caller = MemoryContextSwitchTo(page_memory_);
  if (page != page_) {
    end_page();
    page_ = page;
    places_ = read_places(map_, page);
  }
  Entry& entry = places_[offset - 1];
  if (entry.is_live()) {
    simple_heap_delete(copy_, &entry.row);
    stamps_.add_erasure(std::exchange(entry, {}).row);
  }
  // A place is reused only after its xmax has ended, so the same xmax means the same version.
  const bool is_dead = life.has_value() && !life->is_live();
  const bool is_wanted = life.has_value() && !(is_dead && life->died == entry.died());
  HeapTuple widened = is_wanted ? widen(row) : nullptr;
  if (is_wanted && is_dead) widened = fetch_toasted_values(widened, RelationGetDescr(copy_));
  if (widened != nullptr) {
    MemoryContextSwitchTo(lasting_);
    if (rows_[pending_] == nullptr) {
      rows_[pending_] = MakeSingleTupleTableSlot(RelationGetDescr(copy_), &TTSOpsHeapTuple);
    }
    ExecStoreHeapTuple(widened, rows_[pending_], true);
    lives_[pending_] = *life;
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
            psprintf(
                "check constraint \"%s\" of %s is violated by some row when the column is bigint",
                static_cast<char*>(list_nth(check_names_, i)), name_of(RelationGetRelid(table_))),
            "Change the constraint so that it gives the same result for bigint, and resume."});
    }
  }
}

// Mirrors ExecInsertIndexTuples(). In the middle of a round a key can be there twice, so uniqueness
// is not checked. At its end the copy's live rows are those that the table had at one moment.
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

// Not with a TOASTed value, which an error could leave behind with no row to lead to it.
bool Writer::can_insert_frozen() const {
  const auto is_plain = [](TupleTableSlot* slot) {
    HeapTuple row = ExecFetchSlotHeapTuple(slot, false, nullptr);
    return !HeapTupleHasExternal(row) && row->t_len <= TOAST_TUPLE_THRESHOLD;
  };
  return may_freeze_ && std::ranges::all_of(std::span(rows_).first(pending_), is_plain) &&
         std::ranges::all_of(std::span(lives_).first(pending_), &Life::is_seen_by_all);
}

// The insert fetches each TOASTed value, and stores it again in the copy's own TOAST table.
void Writer::end_page() {
  if (page_ == InvalidBlockNumber) return;
  MemoryContext caller = MemoryContextSwitchTo(page_memory_);
  const bool is_frozen = can_insert_frozen();
  if (pending_ > 0) {
    // Redo gives them this command ID, and wal_consistency_checking compares it in a stamped page.
    (void)GetCurrentCommandId(true);
    table_multi_insert(copy_, rows_.data(), pending_, FirstCommandId,
                       is_frozen ? TABLE_INSERT_FROZEN : 0, bulk_);
  }
  for (int i = 0; i < pending_; ++i) {
    places_[offsets_[i] - 1] = {rows_[i]->tts_tid};
    if (!is_frozen) stamps_.add(rows_[i]->tts_tid, lives_[i]);
    GetPerTupleExprContext(executor_)->ecxt_scantuple = rows_[i];
    if (lives_[i].is_live()) check(rows_[i]);
    index(rows_[i]);
    ResetPerTupleExprContext(executor_);
    ExecClearTuple(rows_[i]);
  }
  delete_dead_rows();
  write_places(map_, page_, places_);
  page_ = InvalidBlockNumber;
  pending_ = 0;
  MemoryContextSwitchTo(caller);
  MemoryContextReset(page_memory_);
  CHECK_FOR_INTERRUPTS();
}

// The server's own delete also removes the TOASTed values, and marks the page for pruning.
void Writer::delete_dead_rows() {
  if (std::ranges::all_of(std::span(lives_).first(pending_), &Life::is_live)) return;
  CommandCounterIncrement();
  for (int i = 0; i < pending_; ++i) {
    if (lives_[i].is_live()) continue;
    Entry& entry = places_[offsets_[i] - 1];
    delete_as_moved(copy_, &entry.row);
    entry = Entry::dead(lives_[i].died);
  }
}

}  // namespace snowflake
