#include "convert/online/parking.h"

#include "convert/online/files.h"
#include "convert/online/rows.h"
#include "convert/online/sides.h"
#include "convert/online/watch.h"

namespace snowflake {
namespace {

struct Parked {
  Oid table;
  std::optional<Watch> watch;
  Oid holder;  // of the files that the table is to get: its copy, or the stand-in that has its own
  TupleDesc columns;
  List* held_files;
  List* empty_files;
};

ExecutorStart_hook_type next_executor_start = nullptr;
std::span<const Parked> parked_now;

// An event trigger's UPDATE or DELETE would find no row, and so be lost in silence.
void refuse_parked_writes(QueryDesc* query, int flags) {
  ListCell* cell = nullptr;
  foreach (cell, parked_now.empty() ? NIL : query->plannedstmt->rtable) {
    const auto* entry = lfirst_node(RangeTblEntry, cell);
    if (entry->rellockmode == RowExclusiveLock &&
        std::ranges::count(parked_now, entry->relid, &Parked::table) > 0) {
      refuse(entry->relid, "an event trigger or a function writes to it during the swap");
    }
  }
  (next_executor_start != nullptr ? next_executor_start : standard_ExecutorStart)(query, flags);
}

void run_without_writes(std::span<const Parked> tables, const char* statements) {
  static bool is_hooked = false;
  if (!std::exchange(is_hooked, true)) {
    next_executor_start = std::exchange(ExecutorStart_hook, refuse_parked_writes);
  }
  parked_now = tables;
  PG_TRY();
  { run(statements); }
  PG_FINALLY();
  { parked_now = {}; }
  PG_END_TRY();
}

// The table gets the files of an empty stand-in. A file that is dropped stays until the commit.
Parked park(Oid table, bool is_copied) {
  std::optional<Watch> watch;
  if (is_copied) watch = require_watch(table).first;
  Relation relation = table_open(table, NoLock);
  require_convertible(relation);
  Parked parked{table,
                watch,
                make_stand_in("parked", relation, nullptr),
                CreateTupleDescCopyConstr(RelationGetDescr(relation)),
                NIL,
                NIL};
  List* indexes = RelationGetIndexList(relation);
  table_close(relation, NoLock);

  ListCell* index = nullptr;
  foreach (index, indexes) make_matching_index(parked.holder, lfirst_oid(index));
  exchange_files(table, parked.holder);
  if (parked.watch.has_value()) {
    drop_quietly(RelationRelationId, std::exchange(parked.holder, parked.watch->copy));
  }
  parked.held_files = files_of(parked.holder);
  parked.empty_files = files_of(table);
  return parked;
}

// The server trusts these without looking at a row, and could crash if they were false.
bool claims_no_more(TupleDesc before, TupleDesc after) {
  for (int i = 0; i < std::min(before->natts, after->natts); ++i) {
    const auto* was = TupleDescAttr(before, i);
    const auto* is = TupleDescAttr(after, i);
    if (is->attisdropped != was->attisdropped || (is->attnotnull && !was->attnotnull)) return false;
#if PG_VERSION_NUM >= 180000
    if (TupleDescCompactAttr(before, i)->attnullability == ATTNULLABLE_INVALID &&
        TupleDescCompactAttr(after, i)->attnullability == ATTNULLABLE_VALID) {
      return false;
    }
#endif
  }
  return true;
}

void require_untouched(const Parked& parked) {
  Relation table = table_open(parked.table, NoLock);
  if (RelationGetNumberOfBlocks(table) != 0) {
    refuse(parked.table, "an event trigger or a function wrote to it during the swap");
  }
  // A rewrite forgets the values of columns that were added with a default, which old rows lack.
  const bool needs_same_files = !parked.watch.has_value();
  if (!claims_no_more(parked.columns, RelationGetDescr(table)) ||
      !equal(files_of(parked.holder), parked.held_files) ||
      (needs_same_files && !equal(files_of(parked.table), parked.empty_files))) {
    refuse(parked.table, "an event trigger or a function altered it during the swap");
  }
  table_close(table, NoLock);
}

// ALTER TABLE has dropped the widened columns' statistics. With the copy's, no query is planned
// without them.
void adopt_statistics(const Parked& parked) {
  const auto last = static_cast<AttrNumber>(parked.columns->natts);
  for (AttrNumber number = 1; number <= last; ++number) {
    const auto* was = TupleDescAttr(parked.columns, number - 1);
    const bool is_widened =
        !was->attisdropped && was->atttypid != get_atttype(parked.table, number);
    RemoveStatistics(is_widened ? parked.table : parked.holder, number);
  }
  CommandCounterIncrement();
  CopyStatistics(parked.holder, parked.table);
  CommandCounterIncrement();
}

void unpark(const Parked& parked) {
  require_untouched(parked);
  exchange_files(parked.table, parked.holder);
  if (parked.watch.has_value()) adopt_statistics(parked);
}

void drop_holder(const Parked& parked) {
  if (parked.watch.has_value()) {
    end_watch(*parked.watch);
  } else {
    drop_quietly(RelationRelationId, parked.holder);
  }
  rename_toast(parked.table);
}

}  // namespace

const char* run(const char* query) {
  MemoryContext caller = CurrentMemoryContext;
  if (SPI_execute(query, false, 0) != SPI_OK_SELECT || SPI_processed != 1) {
    elog(ERROR, "could not run \"%s\"", query);
  }
  MemoryContextSwitchTo(caller);
  const char* result = SPI_getvalue(SPI_tuptable->vals[0], SPI_tuptable->tupdesc, 1);
  SPI_freetuptable(SPI_tuptable);
  CommandCounterIncrement();
  return result;
}

void run_parked(std::span<Stamps> copied, std::span<const Oid> kept, const char* statements,
                const char* last) {
  const std::span tables = make_array<Parked>(copied.size() + kept.size());
  auto next = tables.begin();
  for (const Stamps& stamps : copied) *next++ = park(stamps.watch().table, true);
  for (const Oid table : kept) *next++ = park(table, false);
  for (const Stamps& stamps : copied) require_replayed(stamps.watch());
  run_without_writes(tables, statements);
  for (const Parked& parked : tables) unpark(parked);
  if (last != nullptr) run(last);
  // As late as can be, since a failure from here on voids the copies. It still needs their maps.
  for (Stamps& stamps : copied) stamps.write_to_swapped_table();
  for (const Parked& parked : tables) drop_holder(parked);
}

}  // namespace snowflake
