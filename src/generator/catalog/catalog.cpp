#include "generator/catalog/catalog.h"

#include "generator/catalog/citus_layout.h"
#include "generator/catalog/records.h"
#include "generator/catalog/stored.h"
#include "support/catalog_rows.h"
#include "support/values.h"

namespace snowflake {

CatalogCache catalog_cache;

namespace {

// By SequenceRole.
constexpr std::array<const char*, kSequenceRoles> kSequenceNames{
    "horizon",           "dumped_horizon",           "layout_in_use",          "dumped_layout",
    "snowflake_horizon", "snowflake_dumped_horizon", "snowflake_dumped_layout"};

[[noreturn]] void fail_not_installed() {
  fail({ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
        "extension \"snowflake\" is not installed in this database, or is incomplete",
        "Run CREATE EXTENSION snowflake, and do not rename its objects."});
}

void invalidate(Datum /*argument*/, int /*cache*/, uint32 /*hash*/) {
  ++catalog_cache.invalidations;
}

void follow_citus(Catalog& found, const Record<Layout>& record) {
  const bool is_shared = record.value && is_distributed(record.function);
  if (found.citus.role != CitusRole::worker) {
    if (!is_shared) found.source = LayoutSource::unshared;
    return;
  }
  // A worker without metadata can only have a record of its own.
  if (record.value && !found.citus.group) return;
  // snowflake_set_layout() runs on the coordinator, and so cannot keep this one true.
  found.sequences[kDumpedLayout] = found.sequences[kOldDumpLayout] = InvalidOid;
  if (is_shared) return;
  const std::optional<CoordinatorsRecords> answer = ask_coordinator();
  if (answer) {
    found.layout = answer->layout;
    found.coordinators_old_keys = answer->old_keys;
    found.coordinators_spread = answer->spread;
  }
  found.source = answer ? LayoutSource::coordinator : LayoutSource::unconfirmed;
}

bool is_layout_lost(const Catalog& found) {
  if (const int64_t expected = expected_fingerprint(found)) {
    return !is_fingerprint_of(found.layout, expected);
  }
  // With no fingerprint, only the circumstances tell a record that lost its trust from one that was
  // planted: a 1.0 dump brought it, or the database may have changed hands since it was made.
  return found.ignored_record != InvalidOid &&
         (read_horizon(found).dumped_ms != 0 || predates_database_row(found.ignored_record));
}

void find_sequences(Catalog& found) {
  const Oid internal = get_namespace_oid(kInternalSchema, true);
  for (size_t role = 0; role < kSequenceRoles; ++role) {
    const Oid relation =
        get_relname_relid(kSequenceNames[role], role < kShownHorizon ? internal : found.schema);
    found.sequences[role] = get_rel_relkind(relation) == RELKIND_SEQUENCE ? relation : InvalidOid;
  }
  if (found.sequences[kLiveHorizon] == InvalidOid) fail_not_installed();
}

struct Installation {
  Oid schema;
  bool is_before_1_2;
};

Installation find_installation() {
  const Match ours{Anum_pg_extension_extname, CStringGetDatum("snowflake"), F_NAMEEQ};
  Installation found{};
  for_each_match(ExtensionRelationId, ExtensionNameIndexId, {ours}, [&](HeapTuple row) {
    Relation extensions = table_open(ExtensionRelationId, NoLock);
    bool is_null = false;
    const std::string_view version = TextDatumGetCString(
        heap_getattr(row, Anum_pg_extension_extversion, RelationGetDescr(extensions), &is_null));
    table_close(extensions, NoLock);
    found = {reinterpret_cast<Form_pg_extension>(GETSTRUCT(row))->extnamespace,
             version == "1.0" || version == "1.1"};
  });
  if (found.schema == InvalidOid) fail_not_installed();
  return found;
}

Catalog read_catalog() {
  Catalog found{};
  const Installation installed = find_installation();
  // Those releases have no internal schema, so anyone may have made one of that name.
  if (installed.is_before_1_2) fail_not_updated();
  found.schema = installed.schema;
  find_sequences(found);
  const Record<Layout> record = read_layout_record(found.schema);
  found.layout = record.value.value_or(kDefaultLayout);
  found.ignored_record = record.value ? InvalidOid : record.function;
  found.citus = read_citus_node();
  if (found.citus.role != CitusRole::not_installed) follow_citus(found, record);
  return found;
}

}  // namespace

Oid extension_schema() { return find_installation().schema; }

const Catalog& unchecked_catalog() {
  // A new record, an update and a dropped extension all change pg_proc.
  static bool is_listening = false;
  if (!is_listening) CacheRegisterSyscacheCallback(PROCOID, invalidate, 0);
  is_listening = true;

  static uint64_t read_at = 0;
  while (read_at != catalog_cache.invalidations) {
    const uint64_t invalidations = catalog_cache.invalidations;
    catalog_cache.catalog = read_catalog();
    read_at = invalidations;
  }
  if (catalog_cache.catalog.source == LayoutSource::unconfirmed) read_at = 0;
  return catalog_cache.catalog;
}

void load_catalog() {
  const Catalog found = unchecked_catalog();
  const uint64_t invalidations = catalog_cache.invalidations;
  const std::optional<Problem> problem = layout_problem(found);
  // Reading the sequences may have brought news of a new layout.
  if (invalidations != catalog_cache.invalidations) return;
  if (problem) fail(*problem);
  catalog_cache.loaded_at = invalidations;
}

std::optional<Problem> layout_problem(const Catalog& found) {
  if (found.source == LayoutSource::unconfirmed) return layout_unconfirmed();
  if (!is_layout_lost(found)) return std::nullopt;
  if (found.citus.role == CitusRole::worker) {
    return Problem{
        ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
        "this Citus worker's IDs were not made in the cluster's layout",
        "Give new IDs to the rows that have those IDs, and call snowflake_reset_horizon() on "
        "this worker."};
  }
  return Problem{ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                 "cannot tell this database's layout, because its record is lost",
                 "Call snowflake_set_layout() with the layout that its IDs were made in.",
                 "The function snowflake_recorded_layout() was changed or dropped, or no longer "
                 "belongs to the database's owner."};
}

}  // namespace snowflake
