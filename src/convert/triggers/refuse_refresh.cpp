// The side relations of an online conversion are materialized views with no query. A script that
// refreshes all of pg_matviews would get an internal error from ExecRefreshMatView().
#include "support/problem.h"

extern "C" {
#include "catalog/pg_namespace.h"
#include "commands/event_trigger.h"
}

namespace snowflake {

SQL_FUNCTION(snowflake_online_refuse_refresh) {
  const auto* call = reinterpret_cast<EventTriggerData*>(fcinfo->context);
  if (!CALLED_AS_EVENT_TRIGGER(fcinfo) || !IsA(call->parsetree, RefreshMatViewStmt)) {
    PG_RETURN_VOID();
  }
  const RangeVar* name = castNode(RefreshMatViewStmt, call->parsetree)->relation;
  const Oid view = RangeVarGetRelid(name, NoLock, true);
  if (get_rel_namespace(view) == PG_CATALOG_NAMESPACE &&
      std::string_view(name->relname).starts_with("snowflake_")) {
    fail({ERRCODE_WRONG_OBJECT_TYPE,
          psprintf("cannot refresh \"%s\", which belongs to an online conversion", name->relname),
          "Leave out the materialized views in the schema pg_catalog."});
  }
  PG_RETURN_VOID();
}

}  // namespace snowflake
