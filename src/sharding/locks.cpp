// Locking the tables of a seal.
#include "convert/lock.h"
#include "support/commands.h"

extern "C" {
#include "catalog/pg_inherits.h"
}

namespace snowflake {

// With their partitions. Making a trigger shuts out writers, and dropping one readers too.
SQL_FUNCTION(snowflake_lock_for_seal) {
  PreventCommandIfReadOnly("a seal");
  List* all = NIL;
  for (const Datum table : array_arg(fcinfo, 0)) {
    require_owner(DatumGetObjectId(table));
    all =
        list_concat_unique_oid(all, find_all_inheritors(DatumGetObjectId(table), NoLock, nullptr));
  }
  const std::span tables(static_cast<Oid*>(palloc(sizeof(Oid) * list_length(all))),
                         list_length(all));
  for (int n = 0; n < list_length(all); ++n) tables[n] = list_nth_oid(all, n);
  lock_briefly(tables, PG_GETARG_BOOL(1) ? AccessExclusiveLock : ShareRowExclusiveLock);
  PG_RETURN_VOID();
}

}  // namespace snowflake
