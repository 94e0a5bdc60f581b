// The record is not all there is to go by. A dump of an earlier release has none, and nor has a key
// whose default was changed by hand. But the column still owns the sequence that made its old keys.
#include "ids/old_keys.h"

#include "generator/catalog/records.h"
#include "generator/catalog/stored.h"
#include "support/catalog_rows.h"
#include "support/clock.h"
#include "support/problem.h"

extern "C" {
#include "catalog/pg_attrdef.h"
#include "catalog/pg_depend.h"
#include "catalog/pg_sequence.h"
}

namespace snowflake {

OldKeysCache old_keys_cache;

namespace {

// The relations that have changed since the last look. If there are too many, all are looked at.
std::array<Oid, 64> changed;
size_t changed_count = 0;

void note_change(Datum /*argument*/, Oid relation) {
  old_keys_cache.read_at = 0;
  if (relation != InvalidOid && changed_count < changed.size()) {
    changed[changed_count++] = relation;
  } else {
    changed_count = changed.size();
  }
}

template <typename Form>
void for_each(Oid catalog_id, Oid index, std::initializer_list<Match> matches, auto action) {
  for_each_match(catalog_id, index, matches,
                 [&](HeapTuple row) { action(*reinterpret_cast<Form>(GETSTRUCT(row))); });
}

bool is_generator(Oid function) {
  const char* name = get_func_name(function);
  return name != nullptr &&
         (strcmp(name, "snowflake_id") == 0 || strcmp(name, "snowflake_nextval") == 0) &&
         getExtensionOfObject(ProcedureRelationId, function) != InvalidOid;
}

// Whether its default calls the generator, and neither another function nor a sequence.
bool takes_ids(Oid table, int32 column) {
  bool calls_generator = false;
  bool uses_other = false;
  const auto look_at = [&](const FormData_pg_depend& use) {
    if (use.refclassid == ProcedureRelationId && is_generator(use.refobjid)) {
      calls_generator = true;
    } else if (use.refclassid == ProcedureRelationId ||
               (use.refclassid == RelationRelationId && use.refobjid != table)) {
      uses_other = true;
    }
  };
  for_each<Form_pg_attrdef>(
      AttrDefaultRelationId, AttrDefaultIndexId, {{Anum_pg_attrdef_adrelid, table}},
      [&](const FormData_pg_attrdef& value) {
        if (value.adnum != column) return;
        for_each<Form_pg_depend>(
            DependRelationId, DependDependerIndexId,
            {{Anum_pg_depend_classid, AttrDefaultRelationId}, {Anum_pg_depend_objid, value.oid}},
            look_at);
      });
  return calls_generator && !uses_other;
}

bool belongs_to_database_owner(Oid table) {
  HeapTuple row = SearchSysCache1(RELOID, ObjectIdGetDatum(table));
  if (row == nullptr) return false;
  const Oid owner = reinterpret_cast<Form_pg_class>(GETSTRUCT(row))->relowner;
  ReleaseSysCache(row);
  return has_privs_of_role(owner, ROLE_PG_DATABASE_OWNER);
}

// One above the last key that the sequence gave to a column which now takes IDs, or else INT64_MIN.
// A large value could take the time from real IDs, so only the database's owner is believed, and
// only where nothing was recorded.
int64_t first_key_after(Oid sequence, const Layout& layout, bool has_record) {
  Oid table = InvalidOid;
  int32 column = 0;
  if (!sequenceIsOwned(sequence, DEPENDENCY_AUTO, &table, &column) || !takes_ids(table, column) ||
      !SearchSysCacheExists1(RELOID, ObjectIdGetDatum(sequence))) {
    return INT64_MIN;
  }
  const char persistence = get_rel_persistence(sequence);
  if (persistence == RELPERSISTENCE_TEMP ||
      (persistence == RELPERSISTENCE_UNLOGGED && RecoveryInProgress())) {
    return INT64_MIN;
  }
  const int64_t last = last_value(sequence);
  const bool is_believed =
      last <= largest_small_key(layout) ||
      (!has_record && last < first_present_id(layout) && belongs_to_database_owner(table));
  return last > 0 && is_believed ? last + 1 : INT64_MIN;
}

List* sequences_to_look_at(bool all) {
  List* sequences = NIL;
  const auto tables = changed;
  const size_t count = std::exchange(changed_count, 0);
  if (all || count == tables.size()) {
    for_each<Form_pg_sequence>(SequenceRelationId, InvalidOid, {}, [&](const auto& row) {
      sequences = lappend_oid(sequences, row.seqrelid);
    });
    return sequences;
  }
  for (const Oid table : std::span(tables).first(count)) {
    sequences = list_concat(sequences, getOwnedSequences(table));
  }
  return sequences;
}

}  // namespace

void read_old_keys() {
  static bool is_listening = false;
  if (!is_listening) CacheRegisterRelcacheCallback(note_change, 0);
  is_listening = true;

  // Set again only at the end, so that an error leaves the next call to look at everything.
  static uint64_t complete_at = 0;
  const uint64_t invalidations = catalog_cache.invalidations;
  const bool is_new = std::exchange(complete_at, 0) != invalidations;
  const Layout layout = catalog().layout;
  const std::optional<int64_t> recorded = recorded_old_keys();

  int64_t first = recorded ? *recorded + 1 : INT64_MIN;
  if (!is_new) first = std::max(first, old_keys_cache.first_new_key);
  const List* sequences = sequences_to_look_at(is_new);
  ListCell* cell = nullptr;
  foreach (cell, sequences) {
    first = std::max(first, first_key_after(lfirst_oid(cell), layout, recorded.has_value()));
  }
  complete_at = invalidations;
  old_keys_cache = {first, changed_count == 0 ? invalidations : 0};
}

std::optional<int64_t> recorded_old_keys() {
  const Catalog found = unchecked_catalog();
  const Record<int64_t> record = read_old_keys_record(found.schema);
  if (record.value) return record.value;
  if (record.function != InvalidOid && predates_database_row(record.function)) {
    fail({ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
          "snowflake_recorded_old_keys() no longer belongs to the database's owner",
          "If the number that it returns is right, pass that to snowflake_set_old_keys()."});
  }
  return found.coordinators_old_keys;
}

int64_t largest_small_key(const Layout& layout) {
  constexpr int64_t kMinuteMs = 60'000;
  const int64_t second_minute = layout.first_id(layout.epoch_ms + kMinuteMs).value_or(0);
  return std::min(std::max(second_minute, int64_t{1} << 32), first_present_id(layout)) - 1;
}

int64_t first_present_id(const Layout& layout) {
  return layout.first_id(SystemClock::wall_ms() - layout.tick_ms + 1).value_or(layout.last_id());
}

}  // namespace snowflake
