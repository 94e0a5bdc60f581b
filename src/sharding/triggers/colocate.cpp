// The two triggers of snowflake_colocate(), which share one function.
//
// BEFORE INSERT makes a missing key on the shard of the parent's key. AFTER INSERT OR UPDATE OF
// checks the result, since another BEFORE trigger may have changed either column. Its list of
// columns names the key and the parent. Unlike a name in an argument, that list follows a rename.
#include "generator/rights.h"
#include "sharding/triggers/keys.h"
#include "support/commands.h"

extern "C" {
#include "commands/trigger.h"
#include "utils/rel.h"

Datum snowflake_nextval(FunctionCallInfo fcinfo);
}

namespace snowflake {
namespace {

struct Colocation {
  AttrNumber key;
  AttrNumber parent;
};

Colocation find_colocation(const TriggerData& call) {
  const TriggerDesc& all = *call.tg_relation->trigdesc;
  for (const Trigger& trigger : std::span(all.triggers, all.numtriggers)) {
    if (trigger.tgfoid != call.tg_trigger->tgfoid || trigger.tgnattr != 2) continue;
    // Any table's owner can make such a trigger, on columns of any type.
    const Oid key_type = SPI_gettypeid(RelationGetDescr(call.tg_relation), trigger.tgattr[0]);
    if (key_type == INT8OID || getBaseType(key_type) == INT8OID) {
      return {trigger.tgattr[0], trigger.tgattr[1]};
    }
  }
  fail({ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
        psprintf("trigger snowflake_colocate_check is missing from %s",
                 name_of(call.tg_relation->rd_id)),
        "Call snowflake_colocate() for the table again."});
}

// As a default would, it takes the role's right to the generator. That is checked once a statement.
Datum make_key(FmgrInfo& site, std::optional<int64_t> parent) {
  if (site.fn_extra == nullptr) {
    if (!may_execute_ours("snowflake_nextval", true)) {
      aclcheck_error(ACLCHECK_NO_PRIV, OBJECT_FUNCTION, "snowflake_nextval");
    }
    site.fn_extra = &site;
  }
  // A row with no parent gets the shard of snowflake.shard_id.
  LOCAL_FCINFO(call, 1);
  InitFunctionCallInfoData(*call, nullptr, parent ? 1 : 0, InvalidOid, nullptr, nullptr);
  call->args[0] = {Int64GetDatum(parent ? shard_of(*parent, catalog().layout) : 0), false};
  return snowflake_nextval(call);
}

void check_key(const TriggerData& call, Colocation columns) {
  const bool is_update = TRIGGER_FIRED_BY_UPDATE(call.tg_event);
  TupleTableSlot* row = is_update ? call.tg_newslot : call.tg_trigslot;
  const std::optional<int64_t> key = key_in(row, columns.key);
  const std::optional<int64_t> parent = key_in(row, columns.parent);
  // A row may go to another parent and keep its key.
  if (!key || !parent || *key <= old_keys().largest) return;
  if (is_update && key == key_in(call.tg_trigslot, columns.key)) return;
  const int64_t own_shard = shard_of(*key, catalog().layout);
  const int64_t parents_shard = shard_of(*parent, catalog().layout);
  if (own_shard == parents_shard) return;

  const Oid table = RelationGetRelid(call.tg_relation);
  const char* parent_name = get_attname(table, columns.parent, false);
  fail({ERRCODE_CHECK_VIOLATION,
        psprintf("key %s of %s is not on the shard of its parent", show_number(*key),
                 name_of(table)),
        psprintf("Leave the key out, or make it with snowflake_id(snowflake_shard(%s)). A trigger "
                 "that sets %s needs a name that sorts before snowflake_colocate.",
                 quote_identifier(parent_name), quote_identifier(parent_name)),
        psprintf("The key is on shard %s. Column \"%s\" is %s, which is on shard %s.",
                 show_number(own_shard), parent_name, show_number(*parent),
                 show_number(parents_shard))});
}

}  // namespace

SQL_FUNCTION(snowflake_colocate_key) {
  const auto* call = reinterpret_cast<TriggerData*>(fcinfo->context);
  const bool is_row_trigger = CALLED_AS_TRIGGER(fcinfo) && TRIGGER_FIRED_FOR_ROW(call->tg_event);
  if (!is_row_trigger ||
      (!TRIGGER_FIRED_AFTER(call->tg_event) && !TRIGGER_FIRED_BY_INSERT(call->tg_event))) {
    fail({ERRCODE_E_R_I_E_TRIGGER_PROTOCOL_VIOLATED,
          "colocate_key() is only for the triggers of snowflake_colocate()",
          "Drop the trigger that calls it."});
  }
  const Colocation columns = find_colocation(*call);
  if (TRIGGER_FIRED_AFTER(call->tg_event)) {
    check_key(*call, columns);
    PG_RETURN_POINTER(nullptr);
  }
  if (key_in(call->tg_trigslot, columns.key)) PG_RETURN_POINTER(call->tg_trigtuple);
  int number = columns.key;
  Datum key = make_key(*fcinfo->flinfo, key_in(call->tg_trigslot, columns.parent));
  bool is_null = false;
  PG_RETURN_POINTER(heap_modify_tuple_by_cols(
      call->tg_trigtuple, RelationGetDescr(call->tg_relation), 1, &number, &key, &is_null));
}

}  // namespace snowflake
