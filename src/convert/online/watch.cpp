#include "convert/online/watch.h"

#include "convert/online/sides.h"
#include "support/catalog_rows.h"

namespace snowflake {
namespace {

List* trigger_function_name() {
  return lappend(lappend(NIL, makeString(pstrdup("snowflake_internal"))),
                 makeString(pstrdup("log_write")));
}

Oid trigger_function() { return LookupFuncName(trigger_function_name(), 0, nullptr, false); }

// Only this library makes an internal trigger with its function, so the arguments can be trusted.
Watch read_watch(Oid table, const Trigger& trigger) {
  const auto argument = [&](int n) { return atooid(trigger.tgargs[n]); };
  return {table, trigger.tgoid, argument(0), argument(1), {argument(2), argument(3)}};
}

Oid make_log(const char* kind, Oid table) {
  TupleDesc columns = CreateTemplateTupleDesc(2);
  TupleDescInitEntry(columns, 1, "place", TIDOID, -1, 0);
  TupleDescInitEntry(columns, 2, "new_place", TIDOID, -1, 0);
  return make_scratch(kind, table, columns, false);
}

// Being internal keeps it out of dumps, and out of the reach of DISABLE TRIGGER USER.
Oid make_trigger(const Watch& watch) {
  auto* trigger = makeNode(CreateTrigStmt);
  trigger->trigname = pstrdup("snowflake_watch");
  trigger->funcname = trigger_function_name();
  trigger->row = true;
  trigger->timing = TRIGGER_TYPE_AFTER;
  trigger->events = TRIGGER_TYPE_INSERT | TRIGGER_TYPE_UPDATE | TRIGGER_TYPE_DELETE;
  for (const Oid side : {watch.copy, watch.map, watch.logs[0], watch.logs[1]}) {
    trigger->args = lappend(trigger->args, makeString(show_number(side)));
  }
  return CreateTriggerFiringOn(trigger, nullptr, watch.table, InvalidOid, InvalidOid, InvalidOid,
                               trigger_function(), InvalidOid, nullptr, true, false,
                               TRIGGER_FIRES_ALWAYS)
      .objectId;
}

void hang_on(Oid trigger, Oid side, DependencyType kind) {
  const ObjectAddress dependent{RelationRelationId, side, 0};
  const ObjectAddress holder{TriggerRelationId, trigger, 0};
  recordDependencyOn(&dependent, &holder, kind);
}

// Any change to a catalog row gives it another xmin, even one that is taken back later. VACUUM and
// ANALYZE write in place, and freezing leaves the raw xmin, so those do not count.
void add_versions(StringInfo text, Oid catalog, Oid index, AttrNumber column, Oid value) {
  appendStringInfo(text, " %u:", value);
  for_each_match(catalog, index, {{column, ObjectIdGetDatum(value)}}, [&](HeapTuple row) {
    appendStringInfo(text, "%u,", HeapTupleHeaderGetRawXmin(row->t_data));
  });
}

List* indexes_of(Oid table) {
  Relation relation = table_open(table, NoLock);
  List* indexes = RelationGetIndexList(relation);
  table_close(relation, NoLock);
  return indexes;
}

std::array<char, 32> fingerprint(const Watch& watch) {
  StringInfo text = makeStringInfo();
  // Version 1.2 did not hash this. The rows that it copied lack their history, so its watch is
  // void.
  appendStringInfoString(text, "stamped");
  add_versions(text, TriggerRelationId, TriggerOidIndexId, Anum_pg_trigger_oid, watch.trigger);
  for (const Oid heap : {watch.table, watch.copy}) {
    add_versions(text, RelationRelationId, ClassOidIndexId, Anum_pg_class_oid, heap);
    add_versions(text, AttributeRelationId, AttributeRelidNumIndexId, Anum_pg_attribute_attrelid,
                 heap);
  }
  ListCell* index = nullptr;
  foreach (index, indexes_of(watch.table)) {
    add_versions(text, RelationRelationId, ClassOidIndexId, Anum_pg_class_oid, lfirst_oid(index));
  }
  const Datum hash = DirectFunctionCall1(sha256_bytea, CStringGetTextDatum(text->data));
  std::array<char, 32> result{};
  memcpy(result.data(), VARDATA_ANY(DatumGetByteaPP(hash)), result.size());
  return result;
}

}  // namespace

void require_convertible(Relation table) {
  const Oid id = RelationGetRelid(table);
  require_owner(id);
  if (table->rd_rel->relkind != RELKIND_RELATION || table->rd_rel->relam != HEAP_TABLE_AM_OID ||
      table->rd_rel->relpersistence == RELPERSISTENCE_TEMP || IsSystemRelation(table)) {
    fail({ERRCODE_WRONG_OBJECT_TYPE,
          psprintf("%s is not a permanent or unlogged heap table", name_of(id)),
          "Convert it in place, with snowflake_convert_all()."});
  }
}

std::optional<Watch> find_watch(Relation table) {
  if (table->trigdesc == nullptr) return std::nullopt;
  const Oid function = trigger_function();
  for (const Trigger& trigger :
       std::span(table->trigdesc->triggers, table->trigdesc->numtriggers)) {
    if (trigger.tgisinternal && trigger.tgfoid == function) {
      return read_watch(RelationGetRelid(table), trigger);
    }
  }
  return std::nullopt;
}

void start_watch(Relation table, const Bitmapset* widened) {
  const Oid id = RelationGetRelid(table);
  Watch watch{id,
              InvalidOid,
              make_stand_in("copy", table, widened),
              make_map(id),
              {make_log("log", id), make_log("spare_log", id)}};
  watch.trigger = make_trigger(watch);
  // DROP OWNED has to be able to drop the copy. Nobody may drop the others from under the trigger.
  hang_on(watch.trigger, watch.copy, DEPENDENCY_AUTO);
  for (const Oid side : {watch.map, watch.logs[0], watch.logs[1]}) {
    hang_on(watch.trigger, side, DEPENDENCY_INTERNAL);
  }
  CommandCounterIncrement();
  Relation map = table_open(watch.map, RowExclusiveLock);
  write_sentinel(
      map, {fingerprint(watch), 0, RelationGetNumberOfBlocks(table), GetTopFullTransactionId(), 0});
  table_close(map, NoLock);
}

void end_watch(const Watch& watch) { drop_quietly(TriggerRelationId, watch.trigger); }

std::optional<Sentinel> verify(const Watch& watch) {
  if (RecoveryInProgress()) return std::nullopt;
  // The lock comes first, so that the copy stays as it is found.
  LockRelationOid(watch.copy, AccessShareLock);
  Relation map = table_open(watch.map, AccessShareLock);
  const std::optional<Sentinel> sentinel = read_sentinel(map);
  const bool is_half_stamped = has_mark(map, Mark::kStamped);
  table_close(map, AccessShareLock);
  if (is_half_stamped) return std::nullopt;
  if (!sentinel.has_value()) return std::nullopt;
  if (sentinel->fingerprint != fingerprint(watch)) return std::nullopt;
  return sentinel;
}

std::pair<Watch, Sentinel> require_watch(Oid table) {
  Relation relation = table_open(table, NoLock);
  require_convertible(relation);
  const std::optional<Watch> watch = find_watch(relation);
  table_close(relation, NoLock);
  if (!watch.has_value()) refuse(table, "an earlier step was skipped or undone");
  const std::optional<Sentinel> sentinel = verify(*watch);
  if (!sentinel.has_value()) {
    refuse(table,
           "its copy has to be made again, after DDL, a crash, a failover, an upgrade or a step "
           "that failed as it committed");
  }
  return {*watch, *sentinel};
}

Bitmapset* widened_columns(const Watch& watch) {
  Bitmapset* widened = nullptr;
  for (AttrNumber number = 1; OidIsValid(get_atttype(watch.copy, number)); ++number) {
    const Oid type = get_atttype(watch.table, number);
    if (OidIsValid(type) && type != get_atttype(watch.copy, number)) {
      widened = bms_add_member(widened, number);
    }
  }
  return widened;
}

List* indexes_to_build(const Watch& watch) {
  List* missing = NIL;
  ListCell* index = nullptr;
  foreach (index, indexes_of(watch.table)) {
    if (!has_matching_index(watch.copy, lfirst_oid(index))) {
      missing = lappend_oid(missing, lfirst_oid(index));
    }
  }
  return missing;
}

}  // namespace snowflake
