// PL/pgSQL keeps the types that a function saw when a connection first ran it, until the function's
// row in pg_proc is another. So each gets a new row that is the same. ALTER FUNCTION would do that
// too, but a table's owner need not own the functions that read it.
#include "support/commands.h"

extern "C" {
#include "catalog/indexing.h"
#include "catalog/namespace.h"
#include "commands/proclang.h"
}

namespace snowflake {

SQL_FUNCTION(convert_renew_functions) {
  PreventCommandIfReadOnly("convert_renew_functions()");
  require_owner(PG_GETARG_OID(0));
  // Of two conversions that wrote the same row, the second would fail.
  LockDatabaseObject(ProcedureRelationId, InvalidOid, 0, ExclusiveLock);
  const Oid ours = get_namespace_oid("snowflake_internal", false);
  ScanKeyData key;
  ScanKeyInit(&key, Anum_pg_proc_prolang, BTEqualStrategyNumber, F_OIDEQ,
              ObjectIdGetDatum(get_language_oid("plpgsql", false)));
  Relation catalog = table_open(ProcedureRelationId, RowExclusiveLock);
  SysScanDesc scan = systable_beginscan(catalog, InvalidOid, false, nullptr, 1, &key);
  while (HeapTuple row = systable_getnext(scan)) {
    if (reinterpret_cast<Form_pg_proc>(GETSTRUCT(row))->pronamespace == ours) continue;
    HeapTuple copy = heap_copytuple(row);
    CatalogTupleUpdate(catalog, &copy->t_self, copy);
    heap_freetuple(copy);
  }
  systable_endscan(scan);
  table_close(catalog, RowExclusiveLock);
  PG_RETURN_VOID();
}

}  // namespace snowflake
