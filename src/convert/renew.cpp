// PL/pgSQL keeps the types that a function saw when a connection first ran it, until the function's
// row in pg_proc is another. So each gets a new row that is the same. ALTER FUNCTION would do that
// too, but a table's owner need not own the functions that read it.
#include "convert/definitions.h"
#include "support/commands.h"

extern "C" {
#include "catalog/indexing.h"
#include "catalog/namespace.h"
#include "commands/proclang.h"
}

namespace snowflake {
namespace {

// False if another transaction is changing the row. CREATE OR REPLACE keeps no lock on pg_proc.
bool try_lock(Relation catalog, HeapTuple row) {
  TupleTableSlot* slot = table_slot_create(catalog, nullptr);
  TM_FailureData failure;
  const TM_Result result =
      table_tuple_lock(catalog, &row->t_self, SnapshotAny, slot, GetCurrentCommandId(true),
                       LockTupleNoKeyExclusive, LockWaitSkip, 0, &failure);
  ExecDropSingleTupleTableSlot(slot);
  return result == TM_Ok;
}

void renew(Relation catalog, HeapTuple row) {
  if (try_lock(catalog, row)) return CatalogTupleUpdate(catalog, &row->t_self, row);
  ereport(WARNING,
          errmsg("function \"%s\" is being changed by another transaction",
                 NameStr(reinterpret_cast<Form_pg_proc>(GETSTRUCT(row))->proname)),
          errhint("If it reads a converted column and that transaction rolls back, replace the "
                  "function, so that open connections compile it again."));
}

}  // namespace

SQL_FUNCTION(convert_renew_functions) {
  PreventCommandIfReadOnly("convert_renew_functions()");
  require_owner(PG_GETARG_OID(0));
  lock_functions();
  const Oid ours = get_namespace_oid("snowflake_internal", false);
  ScanKeyData key;
  ScanKeyInit(&key, Anum_pg_proc_prolang, BTEqualStrategyNumber, F_OIDEQ,
              ObjectIdGetDatum(get_language_oid("plpgsql", false)));
  Relation catalog = table_open(ProcedureRelationId, RowExclusiveLock);
  SysScanDesc scan = systable_beginscan(catalog, InvalidOid, false, nullptr, 1, &key);
  while (HeapTuple row = systable_getnext(scan)) {
    if (reinterpret_cast<Form_pg_proc>(GETSTRUCT(row))->pronamespace == ours) continue;
    HeapTuple copy = heap_copytuple(row);
    renew(catalog, copy);
    heap_freetuple(copy);
  }
  systable_endscan(scan);
  table_close(catalog, RowExclusiveLock);
  PG_RETURN_VOID();
}

}  // namespace snowflake
