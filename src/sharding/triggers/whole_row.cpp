// A row that an UPDATE brings into a moving shard reaches the target as an INSERT. The WAL has none
// of its unchanged TOASTed values, and pgoutput_row_filter() takes them from the old row, which has
// them only under REPLICA IDENTITY FULL. This trigger is for tables that cannot have that.
#include "support/server.h"

extern "C" {
#include "access/heaptoast.h"
#include "commands/trigger.h"
#include "utils/rel.h"
}

namespace snowflake {

// With its values in line, the row is TOASTed anew, and so logged whole.
SQL_FUNCTION(snowflake_log_whole_row) {
  if (!CALLED_AS_TRIGGER(fcinfo)) elog(ERROR, "not called as a trigger");
  const auto& call = *reinterpret_cast<TriggerData*>(fcinfo->context);
  if (call.tg_newtuple == nullptr) elog(ERROR, "not called for the update of a row");
  PG_RETURN_POINTER(toast_flatten_tuple(call.tg_newtuple, RelationGetDescr(call.tg_relation)));
}

}  // namespace snowflake
