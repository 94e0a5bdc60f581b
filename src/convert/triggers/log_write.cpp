// The trigger of an online conversion.
#include "support/problem.h"

extern "C" {
#include "access/heapam.h"
#include "commands/trigger.h"
#include "utils/rel.h"
}

namespace snowflake {

// It logs only where the rows lie, and in the writer's transaction. If it cannot, the write fails.
SQL_FUNCTION(snowflake_online_log_write) {
  const auto* call = reinterpret_cast<TriggerData*>(fcinfo->context);
  if (!CALLED_AS_TRIGGER(fcinfo) || !call->tg_trigger->tgisinternal) {
    fail({ERRCODE_E_R_I_E_TRIGGER_PROTOCOL_VIOLATED,
          "log_write() is only for the trigger of an online conversion",
          "Drop the trigger that calls it."});
  }
  // make_trigger() in convert/online/watch.cpp gives it these arguments.
  const std::array logs{atooid(call->tg_trigger->tgargs[2]), atooid(call->tg_trigger->tgargs[3])};
  const bool uses_spare = !ConditionalLockRelationOid(logs[0], RowExclusiveLock) &&
                          ConditionalLockRelationOid(logs[1], RowExclusiveLock);
  Relation log = table_open(logs[uses_spare ? 1 : 0], RowExclusiveLock);
  const bool is_update = TRIGGER_FIRED_BY_UPDATE(call->tg_event);
  std::array places{PointerGetDatum(&call->tg_trigtuple->t_self),
                    is_update ? PointerGetDatum(&call->tg_newtuple->t_self) : Datum{0}};
  std::array nulls{false, !is_update};
  simple_heap_insert(log, heap_form_tuple(RelationGetDescr(log), places.data(), nulls.data()));
  table_close(log, NoLock);
  return PointerGetDatum(nullptr);
}

}  // namespace snowflake
