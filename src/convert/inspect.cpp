// What only the server can say of a table's partitions, its sequence and its rows.
#include "support/commands.h"
#include "support/values.h"

extern "C" {
#include "partitioning/partbounds.h"
#include "partitioning/partdesc.h"
#include "utils/partcache.h"
}

namespace snowflake {
namespace {

// Mirrors get_partition_for_tuple(), but the default partition does not count: every new row would
// go there, and would then keep a partition for its range from being created.
bool has_partition_for(Relation table, Datum id) {
  const PartitionKeyData* key = RelationGetPartitionKey(table);
  const PartitionDescData* partitions = RelationGetPartitionDesc(table, true);
  if (partitions->nparts == 0) return false;
  bool is_equal = false;
  const int bound = partition_range_datum_bsearch(key->partsupfunc, key->partcollation,
                                                  partitions->boundinfo, 1, &id, &is_equal);
  return partitions->boundinfo->indexes[bound + 1] >= 0;
}

Oid owner_of(Oid table) {
  HeapTuple row = SearchSysCache1(RELOID, ObjectIdGetDatum(table));
  if (row == nullptr) elog(ERROR, "cache lookup failed for relation %u", table);
  const Oid owner = reinterpret_cast<Form_pg_class>(GETSTRUCT(row))->relowner;
  ReleaseSysCache(row);
  return owner;
}

}  // namespace

SQL_FUNCTION(convert_has_room) {
  if (get_rel_relkind(PG_GETARG_OID(0)) != RELKIND_PARTITIONED_TABLE) PG_RETURN_NULL();
  Relation table = table_open(PG_GETARG_OID(0), AccessShareLock);
  const PartitionKeyData* key = RelationGetPartitionKey(table);
  fcinfo->isnull = key->strategy != PARTITION_STRATEGY_RANGE ||
                   key->partattrs[0] != PG_GETARG_INT16(1) || key->parttypid[0] != INT8OID;
  const bool has_room = !fcinfo->isnull && has_partition_for(table, PG_GETARG_DATUM(2));
  table_close(table, AccessShareLock);
  PG_RETURN_BOOL(has_room);
}

// By its OID, so that the check needs no rights and never waits.
SQL_FUNCTION(convert_is_counting) {
  const Oid id = PG_GETARG_OID(0);
  if (RecoveryInProgress() || !ConditionalLockRelationOid(id, AccessShareLock))
    PG_RETURN_BOOL(false);
  bool is_counting = false;
  if (get_rel_relkind(id) == RELKIND_SEQUENCE && get_rel_persistence(id) != RELPERSISTENCE_TEMP) {
    Relation sequence = relation_open(id, NoLock);
    SysScanDesc scan = systable_beginscan(sequence, InvalidOid, false, nullptr, 0, nullptr);
    if (HeapTuple row = systable_getnext(scan)) {
      bool is_null = false;
      is_counting = DatumGetInt64(heap_getattr(row, SEQ_COL_LOG, sequence->rd_att, &is_null)) > 0;
    }
    systable_endscan(scan);
    relation_close(sequence, NoLock);
  }
  UnlockRelationOid(id, AccessShareLock);
  PG_RETURN_BOOL(is_counting);
}

// As ANALYZE runs a table's expressions, so that they never get a more powerful caller's rights.
SQL_FUNCTION(convert_evaluate) {
  const Oid table = PG_GETARG_OID(0);
  require_owner(table);
  const char* query = show(text_arg(fcinfo, 1));
  const char* path = show(text_arg(fcinfo, 2));
  MemoryContext caller = CurrentMemoryContext;
  char* result = nullptr;
  // Rolling back restores the role, the settings and the snapshot.
  ErrorData* error = try_out(false, [&] {
    (void)NewGUCNestLevel();
    set_for_now("search_path", *path == '\0' ? "pg_catalog" : psprintf("pg_catalog, %s", path));
    set_for_now("row_security", "off");
    // After a parallel read, Citus would not create the record of old keys in this transaction.
    if (find_setting("citus.multi_shard_modify_mode") != nullptr) {
      set_for_now("citus.multi_shard_modify_mode", "sequential");
    }
    const int bypass = has_bypassrls_privilege(GetUserId()) ? SECURITY_NOFORCE_RLS : 0;
    SetUserIdAndSecContext(owner_of(table), SECURITY_RESTRICTED_OPERATION | bypass);
    // Above READ COMMITTED, the transaction's own snapshot is from before it took its locks.
    PushActiveSnapshot(GetLatestSnapshot());
    SPI_connect();
    if (SPI_execute(query, true, 1) != SPI_OK_SELECT) elog(ERROR, "not a query: %s", query);
    const char* value = SPI_processed == 0
                            ? nullptr
                            : SPI_getvalue(SPI_tuptable->vals[0], SPI_tuptable->tupdesc, 1);
    if (value != nullptr) result = MemoryContextStrdup(caller, value);
    SPI_finish();
  });
  if (error != nullptr) ReThrowError(error);
  if (result == nullptr) PG_RETURN_NULL();
  PG_RETURN_TEXT_P(cstring_to_text(result));
}

}  // namespace snowflake
