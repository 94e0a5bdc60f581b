// Rows that lie where they should not: finding some, and deleting the sealed ones.
#include "generator/catalog/catalog.h"
#include "generator/shards.h"
#include "sharding/triggers/seal.h"
#include "support/commands.h"

extern "C" {
#include "access/tableam.h"
#include "catalog/pg_am.h"
#include "storage/bufmgr.h"
}

namespace snowflake {
namespace {

constexpr int64_t kSampledPages = 8;

bool is_heap(Relation table) {
  return table->rd_rel->relkind == RELKIND_RELATION && table->rd_rel->relam == HEAP_TABLE_AM_OID &&
         !RELATION_IS_OTHER_TEMP(table);
}

// The shards that a table's own seals keep shut, where the column is their key.
ShardSet sealed_in(Relation table, AttrNumber column) {
  ShardSet sealed;
  if (table->trigdesc == nullptr) return sealed;
  // Reading a seal runs SQL, which may rebuild the relation's own.
  const TriggerDesc* triggers = CopyTriggerDesc(table->trigdesc);
  for (const Trigger& trigger : std::span(triggers->triggers, triggers->numtriggers)) {
    if (trigger.tgenabled != TRIGGER_FIRES_ALWAYS) continue;
    const Seal* seal = read_seal(trigger);
    if (seal != nullptr && !seal->is_copy && seal->column == column) sealed |= seal->shards;
  }
  return sealed;
}

std::optional<int64_t> find_stray(Relation table, AttrNumber column, int64_t largest_old_key) {
  const Layout layout = catalog().layout;
  const ShardSet owned = owned_shards();
  const int64_t pages = RelationGetNumberOfBlocks(table);
  const int64_t samples = std::min(pages, kSampledPages);
  TupleTableSlot* row = table_slot_create(table, nullptr);
  std::optional<int64_t> stray;
  // From the last page, which has the newest rows, at even steps.
  for (int64_t sample = samples; sample > 0 && !stray; --sample) {
    ItemPointerData first;
    ItemPointerData last;
    ItemPointerSet(&first, pages * sample / samples - 1, FirstOffsetNumber);
    ItemPointerSet(&last, pages * sample / samples - 1, MaxOffsetNumber);
    TableScanDesc scan = table_beginscan_tidrange(table, GetActiveSnapshot(), &first, &last);
    while (!stray && table_scan_getnextslot_tidrange(scan, ForwardScanDirection, row)) {
      const std::optional<int64_t> key = key_in(row, column);
      if (!key || *key <= largest_old_key) continue;
      const int64_t shard = shard_of(*key, layout);
      if (!has_shard(owned, shard)) stray = shard;
    }
    table_endscan(scan);
  }
  ExecDropSingleTupleTableSlot(row);
  return stray;
}

}  // namespace

// Looks in a few of the table's pages for a key of a shard that this database does not own. It
// waits for no lock, and keeps none.
SQL_FUNCTION(snowflake_stray_shard) {
  const Oid table_id = PG_GETARG_OID(0);
  if (!ConditionalLockRelationOid(table_id, AccessShareLock)) PG_RETURN_NULL();
  std::optional<int64_t> stray;
  if (Relation table = try_relation_open(table_id, NoLock)) {
    if (is_heap(table) && RelationIsPermanent(table)) {
      stray = find_stray(table, PG_GETARG_INT16(1), PG_GETARG_INT64(2));
    }
    relation_close(table, NoLock);
  }
  UnlockRelationOid(table_id, AccessShareLock);
  if (!stray) PG_RETURN_NULL();
  PG_RETURN_INT32(static_cast<int32>(*stray));
}

// Deletes below the executor, so that no trigger, rule or cascade can reach another row, and the
// seal needs no door. The rows live on elsewhere: to the application, nothing was deleted.
SQL_FUNCTION(snowflake_erase_rows) {
  const Oid table_id = PG_GETARG_OID(0);
  const AttrNumber column = get_attnum(table_id, NameStr(*PG_GETARG_NAME(1)));
  PreventCommandIfReadOnly("DELETE");
  require_owner(table_id);
  Relation table = table_open(table_id, RowExclusiveLock);
  if (!is_heap(table)) {
    fail({ERRCODE_WRONG_OBJECT_TYPE, psprintf("%s is not a heap table", name_of(table_id)),
          "Call snowflake_unseal(), and delete its rows yourself."});
  }
  const ShardSet sealed = sealed_in(table, column);
  const Layout layout = catalog().layout;
  const BlockNumber pages = RelationGetNumberOfBlocks(table);
  TupleTableSlot* row = table_slot_create(table, nullptr);
  int64_t count = 0;
  for (const Datum element : array_arg(fcinfo, 2)) {
    CHECK_FOR_INTERRUPTS();
    auto* place = reinterpret_cast<ItemPointer>(DatumGetPointer(element));
    if (!ItemPointerIsValid(place) || ItemPointerGetBlockNumber(place) >= pages ||
        !table_tuple_fetch_row_version(table, place, GetActiveSnapshot(), row)) {
      continue;
    }
    const std::optional<int64_t> key = key_in(row, column);
    if (!key || !has_shard(sealed, shard_of(*key, layout))) {
      fail({ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
            psprintf("cannot remove a row of %s that is not sealed", name_of(table_id)),
            "Run the statements of snowflake_remove_sealed()."});
    }
    simple_table_tuple_delete(table, place, GetActiveSnapshot());
    ++count;
  }
  ExecDropSingleTupleTableSlot(row);
  table_close(table, NoLock);
  PG_RETURN_INT64(count);
}

}  // namespace snowflake
