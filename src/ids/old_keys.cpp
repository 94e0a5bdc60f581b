#include "ids/old_keys.h"

#include "generator/catalog/records.h"
#include "generator/refusals.h"
#include "generator/rights.h"
#include "support/clock.h"
#include "support/query.h"
#include "support/values.h"

namespace snowflake {

OldKeys old_keys_cache;

namespace {

std::optional<int64_t> recorded_bound(const Catalog& found) {
  const Record<int64_t> record = read_old_keys_record(found.schema);
  if (record.value) return record.value;
  if (record.function != InvalidOid && predates_database_row(record.function)) {
    fail({ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
          "snowflake_recorded_old_keys() no longer belongs to the database's owner",
          "If the number that it returns is right, pass that to snowflake_set_old_keys()."});
  }
  return found.coordinators_old_keys;
}

// A bound takes the time from other people's rows, and trying bounds would reveal their keys.
void require_right_to_set_bound() {
  if (may_execute_ours("snowflake_set_old_keys", true)) return;
  fail({ERRCODE_INSUFFICIENT_PRIVILEGE, "permission denied to change the bound on old keys",
        "Grant the role EXECUTE on snowflake_set_old_keys."});
}

}  // namespace

void read_old_keys() {
  const uint64_t invalidations = catalog_cache.invalidations;
  const Catalog found = catalog();
  old_keys_cache = {std::max(found.layout.largest_small_key(), recorded_bound(found).value_or(0)),
                    invalidations};
}

SQL_FUNCTION(snowflake_old_keys) { PG_RETURN_INT64(old_keys().largest); }

SQL_FUNCTION(snowflake_first_new_key) { PG_RETURN_INT64(first_new_key()); }

SQL_FUNCTION(snowflake_largest_small_key) { PG_RETURN_INT64(catalog().layout.largest_small_key()); }

SQL_FUNCTION(snowflake_ids_at_or_below) {
  require_right_to_set_bound();
  ArrayBuildState* columns = initArrayResult(TEXTOID, CurrentMemoryContext, false);
  for_each_row(psprintf("SELECT format('%%s.%%I', table_id::regclass, column_name) "
                        "FROM snowflake_internal.id_columns(false) "
                        "WHERE snowflake_internal.largest_key(table_id, column_name, "
                        "(%s)::numeric::bigint, true) > %s ORDER BY 1",
                        show_number(PG_GETARG_INT64(0)), show_number(old_keys().largest)),
               [&](auto column) {
                 accumArrayResult(columns, CStringGetTextDatum(column(1)), false, TEXTOID, nullptr);
               });
  return makeArrayResult(columns, CurrentMemoryContext);
}

// A second argument asks to leave a larger bound as it is.
SQL_FUNCTION(snowflake_set_old_keys) {
  require_right_to_set_bound();
  require_writable("snowflake_set_old_keys()");
  // Writers of the records take turns. It holds up no generator.
  LockRelationOid(unchecked_catalog().sequences[kLiveHorizon], ShareUpdateExclusiveLock);
  const Catalog found = catalog();
  std::optional<int64_t> largest;
  if (!PG_ARGISNULL(0)) largest = PG_GETARG_INT64(0);
  if (PG_NARGS() > 1 && PG_GETARG_BOOL(1) && largest <= old_keys().largest) PG_RETURN_VOID();

  const int64_t present = found.layout.first_id_of_tick(SystemClock::wall_ms());
  if (largest >= present) {
    fail({ERRCODE_INVALID_PARAMETER_VALUE,
          psprintf("old keys cannot reach %s", show_number(*largest)),
          "Check the number and the clock, or choose a layout with an earlier epoch.",
          psprintf("New IDs start at %s, and would count as old.", show_number(present))});
  }
  write_old_keys_record(found.schema, largest);
  CommandCounterIncrement();
  PG_RETURN_VOID();
}

}  // namespace snowflake
