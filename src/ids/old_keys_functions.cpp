// The SQL functions that read and set the largest old key.
#include "generator/catalog/records.h"
#include "generator/refusals.h"
#include "ids/old_keys.h"
#include "support/values.h"

namespace snowflake {

SQL_FUNCTION(snowflake_old_keys) {
  if (first_new_key() == INT64_MIN) PG_RETURN_NULL();
  PG_RETURN_INT64(first_new_key() - 1);
}

SQL_FUNCTION(snowflake_first_new_key) { PG_RETURN_INT64(first_new_key()); }

SQL_FUNCTION(snowflake_largest_small_key) { PG_RETURN_INT64(largest_small_key(catalog().layout)); }

// A second argument asks to leave a larger bound as it is.
SQL_FUNCTION(snowflake_set_old_keys) {
  require_writable("snowflake_set_old_keys()");
  // Writers of the records take turns. It holds up no generator.
  LockRelationOid(unchecked_catalog().sequences[kLiveHorizon], ShareUpdateExclusiveLock);
  const Catalog found = catalog();
  std::optional<int64_t> largest;
  if (!PG_ARGISNULL(0)) largest = PG_GETARG_INT64(0);
  if (PG_NARGS() > 1 && PG_GETARG_BOOL(1)) {
    // A record ends the trust in kept sequences, so it must take over what they tell.
    if (first_new_key() != INT64_MIN) largest = std::max(*largest, first_new_key() - 1);
    if (largest == recorded_old_keys()) PG_RETURN_VOID();
  }
  if (largest && *largest >= first_present_id(found.layout)) {
    fail({ERRCODE_INVALID_PARAMETER_VALUE,
          psprintf("old keys cannot reach %s", show_number(*largest)),
          "Check the number and the clock, or choose a layout with an earlier epoch.",
          psprintf("New IDs start at %s, and would count as old.",
                   show_number(first_present_id(found.layout)))});
  }
  write_old_keys_record(found.schema, largest);
  CommandCounterIncrement();
  PG_RETURN_VOID();
}

}  // namespace snowflake
