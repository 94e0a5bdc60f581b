#include "sharding/triggers/seal.h"

#include "generator/catalog/catalog.h"
#include "generator/shards.h"
#include "support/commands.h"
#include "support/query.h"

extern "C" {
#include "catalog/pg_subscription.h"
#include "optimizer/optimizer.h"
#include "replication/logicalworker.h"
#include "replication/worker_internal.h"
}

namespace snowflake {
namespace {

constexpr int kArgumentCount = 3;

bool was_made_here(const char* mark) {
  bool is_ours = true;
  for_each_row("SELECT snowflake_internal.own_mark()", [&](auto column) {
    is_ours = strcmp(column(1), mark) == 0 || strcmp(column(1), "0") == 0;
  });
  return is_ours;
}

// The one that the trigger's WHEN reads. Unlike a name in the arguments, it follows a rename.
AttrNumber column_of(const Trigger& trigger) {
  if (trigger.tgqual == nullptr) return InvalidAttrNumber;
  const List* columns = pull_var_clause(static_cast<Node*>(stringToNode(trigger.tgqual)), 0);
  return columns == NIL ? InvalidAttrNumber : linitial_node(Var, columns)->varattno;
}

bool admits_this_process(const Seal& seal) {
  return IsLogicalWorker() && strcmp(MySubscription->name, seal.subscription) == 0;
}

// What a statement's first sealed row finds out, for the others.
struct Gate {
  const Seal* seal;
  ShardSet shut;
};

const Gate& gate_for(FunctionCallInfo fcinfo, const Trigger& trigger) {
  if (fcinfo->flinfo->fn_extra != nullptr) return *static_cast<Gate*>(fcinfo->flinfo->fn_extra);
  MemoryContext caller = MemoryContextSwitchTo(fcinfo->flinfo->fn_mcxt);
  const Seal* seal = read_seal(trigger);
  auto* gate = static_cast<Gate*>(palloc(sizeof(Gate)));
  MemoryContextSwitchTo(caller);
  if (seal == nullptr) elog(ERROR, "trigger \"%s\" is not a seal's", trigger.tgname);
  *gate = {seal, seal->shards};
  // A copy must not block the shards' new home, nor the subscription that fills it.
  if (seal->is_copy) gate->shut &= ~held_shards();
  if (admits_this_process(*seal) || (seal->is_copy && IsLogicalWorker())) gate->shut.reset();
  fcinfo->flinfo->fn_extra = gate;
  return *gate;
}

// The trigger for TRUNCATE has no WHEN, so the column is that of its seal's other triggers.
AttrNumber column_of_seal(Relation table, const Trigger& member) {
  for (const Trigger& trigger :
       std::span(table->trigdesc->triggers, table->trigdesc->numtriggers)) {
    if (trigger.tgfoid == member.tgfoid && trigger.tgnargs == kArgumentCount &&
        trigger.tgqual != nullptr && strcmp(trigger.tgargs[0], member.tgargs[0]) == 0) {
      return column_of(trigger);
    }
  }
  return InvalidAttrNumber;
}

// TRUNCATE has the table to itself, and takes rows that its own snapshot does not see.
bool may_hold_rows(Relation table, const Trigger& trigger, const ShardSet& shards) {
  if (table->rd_rel->relkind != RELKIND_RELATION) return false;  // Each partition is asked too.
  const AttrNumber column = column_of_seal(table, trigger);
  if (column == InvalidAttrNumber) return true;
  const Layout layout = catalog().layout;
  Snapshot snapshot = RegisterSnapshot(GetLatestSnapshot());
  TupleTableSlot* row = table_slot_create(table, nullptr);
  TableScanDesc scan = table_beginscan(table, snapshot, 0, nullptr);
  bool is_found = false;
  while (!is_found && table_scan_getnextslot(scan, ForwardScanDirection, row)) {
    CHECK_FOR_INTERRUPTS();
    const std::optional<int64_t> key = key_in(row, column);
    is_found = key && has_shard(shards, shard_of(*key, layout));
  }
  table_endscan(scan);
  ExecDropSingleTupleTableSlot(row);
  UnregisterSnapshot(snapshot);
  return is_found;
}

// For snowflake_finish_move(). The SQL of 1.2 has no moves.
void note_refusal(int64_t shard) {
  if (get_relname_relid("last_refusal", get_namespace_oid(kInternalSchema, true)) == InvalidOid) {
    return;
  }
  run_as_superuser(psprintf("SELECT snowflake_internal.note_refusal(%s)", show_number(shard)));
}

[[noreturn]] void refuse(const Seal& seal, const char* message, const char* detail) {
  fail({kShardNotOwned, message,
        seal.is_copy ? "The seal came with a dump. If this is the shard's new home, add the shard "
                       "to snowflake.shards, or call snowflake_unseal()."
                     : "The shard is moving, or has moved. Try again on the server that owns it.",
        detail});
}

}  // namespace

SQL_FUNCTION(snowflake_in_shards) {
  if (PG_ARGISNULL(0)) PG_RETURN_NULL();
  auto* shards = static_cast<ShardSet*>(fcinfo->flinfo->fn_extra);
  if (shards == nullptr) {
    if (!get_fn_expr_arg_stable(fcinfo->flinfo, 0)) elog(ERROR, "expected a constant list");
    shards = static_cast<ShardSet*>(MemoryContextAlloc(fcinfo->flinfo->fn_mcxt, sizeof(ShardSet)));
    parse_shard_list(text_arg(fcinfo, 0), *shards);
    fcinfo->flinfo->fn_extra = shards;
  }
  const Layout& layout = catalog().layout;
  for (int n = 1; n < PG_NARGS(); ++n) {
    if (!PG_ARGISNULL(n) && has_shard(*shards, shard_of(PG_GETARG_INT64(n), layout))) {
      PG_RETURN_BOOL(true);
    }
  }
  PG_RETURN_BOOL(false);
}

// The trigger's function. Its WHEN keeps the rows of other shards from coming here.
SQL_FUNCTION(snowflake_refuse_sealed) {
  if (!CALLED_AS_TRIGGER(fcinfo)) elog(ERROR, "not called as a trigger");
  const auto& call = *reinterpret_cast<TriggerData*>(fcinfo->context);
  const Oid table = RelationGetRelid(call.tg_relation);
  // A foreign partition leads to another server, which has its own seals.
  if (call.tg_relation->rd_rel->relkind == RELKIND_FOREIGN_TABLE) PG_RETURN_POINTER(nullptr);
  const auto& [seal, shut] = gate_for(fcinfo, *call.tg_trigger);
  if (shut.none()) PG_RETURN_POINTER(nullptr);

  if (TRIGGER_FIRED_BY_TRUNCATE(call.tg_event)) {
    if (!may_hold_rows(call.tg_relation, *call.tg_trigger, shut)) PG_RETURN_POINTER(nullptr);
    refuse(*seal, psprintf("cannot truncate %s, which has sealed shards", name_of(table)),
           psprintf("The seal is on shards %s.", call.tg_trigger->tgargs[0]));
  }
  for (TupleTableSlot* row : {call.tg_trigslot, call.tg_newslot}) {
    const std::optional<int64_t> key = key_in(row, seal->column);
    const int64_t shard = key ? shard_of(*key, catalog().layout) : kMaxShards;
    if (!has_shard(shut, shard)) continue;
    note_refusal(shard);
    refuse(*seal, psprintf("shard %s is sealed in %s", show_number(shard), name_of(table)),
           psprintf("The row's shard is that of its column \"%s\".",
                    get_attname(table, seal->column, false)));
  }
  PG_RETURN_POINTER(nullptr);
}

const Seal* read_seal(const Trigger& trigger) {
  FmgrInfo function;
  fmgr_info(trigger.tgfoid, &function);
  if (function.fn_addr != snowflake_refuse_sealed || trigger.tgnargs != kArgumentCount) {
    return nullptr;
  }
  auto* seal = static_cast<Seal*>(palloc(sizeof(Seal)));
  if (parse_shard_list(trigger.tgargs[0], seal->shards).fault != ShardListFault::none) {
    return nullptr;
  }
  seal->is_copy = !was_made_here(trigger.tgargs[1]);
  seal->column = column_of(trigger);
  seal->subscription = pstrdup(trigger.tgargs[2]);
  return seal;
}

// From pg_trigger.tgargs. Any table's owner can make such a trigger, so junk gives NULL.
SQL_FUNCTION(snowflake_seal_arguments) {
  std::string_view rest = text_arg(fcinfo, 0);
  std::array<std::string_view, kArgumentCount> arguments;
  for (std::string_view& argument : arguments) {
    const size_t end = rest.find('\0');
    if (end == std::string_view::npos) PG_RETURN_NULL();
    argument = rest.substr(0, end);
    rest.remove_prefix(end + 1);
  }
  ShardSet shards;
  if (parse_shard_list(arguments[0], shards).fault != ShardListFault::none) PG_RETURN_NULL();
  return make_row(fcinfo, {shard_set_datum(shards), CStringGetTextDatum(show(arguments[1])),
                           CStringGetTextDatum(show(arguments[2]))});
}

}  // namespace snowflake
