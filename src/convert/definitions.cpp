#include "convert/definitions.h"

#include "support/query.h"

namespace snowflake {

void lock_definitions(std::span<const Oid> relations) {
  StringInfo ids = makeStringInfo();
  for (const Oid id : relations) appendStringInfo(ids, "%s%u", ids->len == 0 ? "" : ",", id);

  // GRANT, REVOKE and ALTER STATISTICS ... SET lock only the catalog row that they change.
  run_as_superuser(
      psprintf("SELECT FROM pg_class WHERE oid = ANY ('{%1$s}') AND relhasrules FOR SHARE;"
               "SELECT FROM pg_attribute a JOIN pg_class c ON c.oid = attrelid WHERE attrelid = "
               "ANY ('{%1$s}')"
               " AND attnum > 0 AND (relhasrules OR attgenerated <> '') FOR SHARE OF a;"
               "SELECT FROM pg_statistic_ext WHERE stxrelid = ANY ('{%1$s}') FOR SHARE",
               ids->data));

  // COMMENT and ALTER lock an index or a statistics object, and not its table.
  for_each_row(psprintf("SELECT indexrelid FROM pg_index WHERE indrelid = ANY ('{%s}')", ids->data),
               [](auto column) { LockRelationOid(atooid(column(1)), ShareUpdateExclusiveLock); });
  for_each_row(psprintf("SELECT tableoid, oid FROM pg_statistic_ext WHERE stxrelid = ANY ('{%s}')",
                        ids->data),
               [](auto column) {
                 LockDatabaseObject(atooid(column(1)), atooid(column(2)), 0,
                                    ShareUpdateExclusiveLock);
               });
}

// ProcedureCreate() and the others open pg_proc before they read a function's row. So they wait
// here, and not for that row, which would end in "tuple concurrently updated".
void lock_functions() { LockRelationOid(ProcedureRelationId, ShareRowExclusiveLock); }

}  // namespace snowflake
