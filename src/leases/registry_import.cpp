// What the registry of 1.0 left behind: its dumps and its tables.
#include "generator/catalog/catalog.h"
#include "leases/registry_store.h"
#include "support/values.h"

extern "C" {
#include "commands/trigger.h"
#include "utils/rel.h"
}

namespace snowflake {

// The trigger on the views that stand in for snowflake_lease_holders and snowflake_lease_shards.
SQL_FUNCTION(snowflake_registry_import) {
  if (!CALLED_AS_TRIGGER(fcinfo)) elog(ERROR, "snowflake_registry_import() is a trigger");
  const auto* trigger = reinterpret_cast<const TriggerData*>(fcinfo->context);
  TupleDesc type = RelationGetDescr(trigger->tg_relation);
  const auto column = [&](int number, Oid expected, std::optional<Datum> if_null = {}) {
    bool is_null = false;
    if (SPI_gettypeid(type, number) != expected) elog(ERROR, "not a view of the 1.0 registry");
    const Datum value = SPI_getbinval(trigger->tg_trigtuple, type, number, &is_null);
    if (is_null && !if_null) {
      fail({ERRCODE_NULL_VALUE_NOT_ALLOWED,
            psprintf("column \"%s\" of a lease is null", SPI_fname(type, number)),
            "Only a restore of a dump from snowflake 1.0 writes to this view."});
    }
    return is_null ? *if_null : value;
  };

  const RegistryTables tables = open_for_import(extension_schema());
  if (SPI_gettypeid(type, 1) == UUIDOID) {
    tables.holders.insert({column(1, UUIDOID), column(2, TEXTOID), column(3, INT8OID),
                           column(4, INT8OID), column(5, INT8OID), column(6, INT8OID)});
  } else {
    const Datum nobody = PointerGetDatum(kNobody.data());
    tables.shards.insert({column(1, INT4OID), column(1, INT4OID), column(2, UUIDOID, nobody),
                          column(3, INT8OID), nobody});
  }
  tables.close();
  return PointerGetDatum(trigger->tg_trigtuple);
}

// For the update alone. It loses no grant, so it needs no new fence.
SQL_FUNCTION(snowflake_registry_keep_fence) {
  const RegistryTables tables = open_for_import(extension_schema());
  tables.fence.insert(fence_row(show(text_arg(fcinfo, 0)), PG_GETARG_INT64(1)));
  tables.close();
  PG_RETURN_VOID();
}

}  // namespace snowflake
