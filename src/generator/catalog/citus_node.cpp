#include "generator/catalog/citus_node.h"

#include "generator/catalog/catalog.h"

namespace snowflake {
namespace {

Oid citus_table(const char* name) { return get_relname_relid(name, PG_CATALOG_NAMESPACE); }

// Whether the predicate holds for any row. It gets a function from a column's name to its value.
bool any_row(Oid table_id, auto predicate) {
  Relation table = table_open(table_id, AccessShareLock);
  SysScanDesc scan = systable_beginscan(table, InvalidOid, false, nullptr, 0, nullptr);
  bool is_found = false;
  for (HeapTuple row = nullptr; !is_found && (row = systable_getnext(scan)) != nullptr;) {
    is_found = predicate([&](const char* name) {
      bool is_null = false;
      return heap_getattr(row, get_attnum(table_id, name), RelationGetDescr(table), &is_null);
    });
  }
  systable_endscan(scan);
  table_close(table, AccessShareLock);
  return is_found;
}

std::array<Oid, 2> watched_tables;

// Citus sends this news when a row of its metadata changes.
void invalidate(Datum /*argument*/, Oid table) {
  if (table == InvalidOid || table == watched_tables[0] || table == watched_tables[1]) {
    ++catalog_cache.invalidations;
  }
}

bool is_task_name(std::string_view name) {
  return name.starts_with("citus_") && name.find(" gpid=") != std::string_view::npos;
}

// Whether this connection is one that Citus made, to run another node's work.
// A function may have set another name, and a pooler may have set this one.
bool is_citus_task() {
  return is_task_name(application_name) ||
         is_task_name(GetConfigOptionResetString("application_name"));
}

}  // namespace

bool is_citus_installed() { return citus_table("pg_dist_local_group") != InvalidOid; }

CitusNode read_citus_node() {
  if (!is_citus_installed()) return {CitusRole::not_installed, std::nullopt, false};
  if (watched_tables[0] == InvalidOid) CacheRegisterRelcacheCallback(invalidate, 0);
  watched_tables = {citus_table("pg_dist_local_group"), citus_table("pg_dist_node")};

  int32_t group = 0;
  any_row(watched_tables[0], [&](auto column) {
    group = DatumGetInt32(column("groupid"));
    return true;
  });
  if (group != 0) return {CitusRole::worker, group, true};
  if (any_row(watched_tables[1], [](auto /*column*/) { return true; })) {
    const auto is_worker = [](auto column) { return DatumGetInt32(column("groupid")) != 0; };
    return {CitusRole::coordinator, 0, any_row(watched_tables[1], is_worker)};
  }
  // Every node starts in group 0, and a worker that gets no metadata stays there.
  if (is_citus_task()) return {CitusRole::worker, std::nullopt, true};
  return {CitusRole::not_added, std::nullopt, false};
}

bool is_distributed(Oid function) {
  return any_row(citus_table("pg_dist_object"), [&](auto column) {
    return DatumGetObjectId(column("objid")) == function &&
           DatumGetObjectId(column("classid")) == ProcedureRelationId;
  });
}

}  // namespace snowflake
