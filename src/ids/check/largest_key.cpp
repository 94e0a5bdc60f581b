// Reads the largest key of any table. A query would not do: as it is planned, it runs the functions
// in the table's indexes and constraints, and here that would be with a superuser's rights.
#include "support/server.h"

extern "C" {
#include "catalog/index.h"
#include "catalog/pg_am.h"
#include "catalog/pg_opfamily.h"
#include "catalog/pg_type.h"
#include "storage/bufmgr.h"
#include "utils/rel.h"
}

namespace snowflake {
namespace {

// While ALTER TABLE runs, a table's rows may not be what the catalog says.
bool is_readable(Relation table) {
  const bool is_being_altered =
      table->rd_refcnt > 1 && CheckRelationLockedByMe(table, AccessExclusiveLock, false);
  return table->rd_rel->relkind == RELKIND_RELATION && table->rd_rel->relam == HEAP_TABLE_AM_OID &&
         !is_being_altered && table->rd_rel->relpersistence != RELPERSISTENCE_TEMP &&
         (RelationIsPermanent(table) || !RecoveryInProgress());
}

// Null if no index that can be locked at once has all of the column's values in order.
Relation open_index_on(Relation table, AttrNumber column) {
  const List* indexes = RelationGetIndexList(table);
  ListCell* cell = nullptr;
  foreach (cell, indexes) {
    if (!ConditionalLockRelationOid(lfirst_oid(cell), AccessShareLock)) continue;
    Relation index = try_relation_open(lfirst_oid(cell), NoLock);
    if (index != nullptr && index->rd_opfamily[0] == INTEGER_BTREE_FAM_OID &&
        index->rd_index->indkey.values[0] == column && index->rd_index->indisvalid &&
        heap_attisnull(index->rd_indextuple, Anum_pg_index_indpred, nullptr) &&
        !ReindexIsProcessingIndex(index->rd_id)) {
      return index;
    }
    if (index != nullptr) relation_close(index, NoLock);
    UnlockRelationOid(lfirst_oid(cell), AccessShareLock);
  }
  return nullptr;
}

// -1 if there is none.
int64_t largest_in(Relation table, AttrNumber column, int64_t at_most, bool may_scan) {
  if (RelationGetNumberOfBlocks(table) == 0) return -1;  // Opening an index costs much more.
  ScanKeyData key;
  ScanKeyInit(&key, column, BTLessEqualStrategyNumber, F_INT8LE, Int64GetDatum(at_most));
  int64_t largest = -1;
  const auto take = [&](HeapTuple row) {
    bool is_null = false;
    const Datum value = heap_getattr(row, column, RelationGetDescr(table), &is_null);
    largest = std::max<int64_t>(largest, DatumGetInt64(value));
  };

  if (Relation index = open_index_on(table, column)) {
    const bool descends = (index->rd_indoption[0] & INDOPTION_DESC) != 0;
    SysScanDesc scan = systable_beginscan_ordered(table, index, SnapshotSelf, 1, &key);
    const ScanDirection direction = descends ? ForwardScanDirection : BackwardScanDirection;
    if (HeapTuple row = systable_getnext_ordered(scan, direction)) take(row);
    systable_endscan_ordered(scan);
    relation_close(index, AccessShareLock);
  } else if (may_scan) {
    SysScanDesc scan = systable_beginscan(table, InvalidOid, false, SnapshotSelf, 1, &key);
    while (HeapTuple row = systable_getnext(scan)) take(row);
    systable_endscan(scan);
  }
  return largest;
}

}  // namespace

// It keeps no lock, so that any number of tables fit the lock table.
SQL_FUNCTION(snowflake_largest_key) {
  const Oid table_id = PG_GETARG_OID(0);
  const bool is_thorough = PG_GETARG_BOOL(3);
  if (is_thorough) {
    LockRelationOid(table_id, AccessShareLock);
  } else if (!ConditionalLockRelationOid(table_id, AccessShareLock)) {
    PG_RETURN_NULL();
  }
  int64_t largest = -1;
  if (Relation table = try_relation_open(table_id, NoLock)) {
    TupleDesc columns = RelationGetDescr(table);
    const auto column = static_cast<AttrNumber>(SPI_fnumber(columns, NameStr(*PG_GETARG_NAME(1))));
    if (column > 0 && is_readable(table) &&
        getBaseType(SPI_gettypeid(columns, column)) == INT8OID) {
      largest = largest_in(table, column, PG_GETARG_INT64(2), is_thorough);
    }
    relation_close(table, NoLock);
  }
  UnlockRelationOid(table_id, AccessShareLock);
  if (largest < 0) PG_RETURN_NULL();
  PG_RETURN_INT64(largest);
}

}  // namespace snowflake
