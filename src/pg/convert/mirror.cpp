// The trigger that keeps a shadow column equal to the column that it will replace.
#include "pg/convert/support.h"
#include "pg/support/problem.h"

extern "C" {
#include "commands/trigger.h"
#include "optimizer/optimizer.h"
}

namespace snowflake {
namespace {

struct Pair {
  int shadow;
  int source;
};

[[noreturn]] void refuse_trigger() {
  fail({ERRCODE_E_R_I_E_TRIGGER_PROTOCOL_VIOLATED,
        "snowflake_convert_mirror() was not called as snowflake_convert_online() arranges it",
        "Drop the trigger that calls it."});
}

// The trigger's WHEN clause names the shadow, and then the source. Unlike an argument, it follows
// a column that is renamed, and the server maps it for each partition.
Pair read_pair(const Trigger& trigger) {
  if (trigger.tgqual == nullptr) refuse_trigger();
  List* columns = pull_var_clause(static_cast<Node*>(stringToNode(trigger.tgqual)), 0);
  if (list_length(columns) != 2) refuse_trigger();
  const Var* shadow = linitial_node(Var, columns);
  const Var* source = lsecond_node(Var, columns);
  if (shadow->varattno <= 0 || source->varattno <= 0 || shadow->vartype != INT8OID ||
      (source->vartype != INT2OID && source->vartype != INT4OID)) {
    refuse_trigger();
  }
  return {shadow->varattno, source->varattno};
}

}  // namespace

SQL_FUNCTION(snowflake_convert_mirror) {
  if (!CALLED_AS_TRIGGER(fcinfo)) refuse_trigger();
  const auto* call = reinterpret_cast<TriggerData*>(fcinfo->context);
  const TriggerEvent event = call->tg_event;
  if (!TRIGGER_FIRED_BEFORE(event) || !TRIGGER_FIRED_FOR_ROW(event) ||
      TRIGGER_FIRED_BY_DELETE(event)) {
    refuse_trigger();
  }

  auto* pair = static_cast<Pair*>(fcinfo->flinfo->fn_extra);
  if (pair == nullptr) {
    pair = static_cast<Pair*>(MemoryContextAlloc(fcinfo->flinfo->fn_mcxt, sizeof(Pair)));
    *pair = read_pair(*call->tg_trigger);
    fcinfo->flinfo->fn_extra = pair;
  }

  HeapTuple row = TRIGGER_FIRED_BY_UPDATE(event) ? call->tg_newtuple : call->tg_trigtuple;
  TupleDesc columns = RelationGetDescr(call->tg_relation);
  bool is_null = false;
  const Datum narrow = heap_getattr(row, pair->source, columns, &is_null);
  const bool is_small = TupleDescAttr(columns, pair->source - 1)->atttypid == INT2OID;
  Datum wide = Int64GetDatum(is_small ? DatumGetInt16(narrow) : DatumGetInt32(narrow));
  return PointerGetDatum(
      heap_modify_tuple_by_cols(row, columns, 1, &pair->shadow, &wide, &is_null));
}

}  // namespace snowflake
