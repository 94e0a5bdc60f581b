#include "generator/pool_catalog.h"

#include "generator/catalog/catalog.h"
#include "support/catalog_rows.h"
#include "support/own_table.h"
#include "support/values.h"

extern "C" {
#include "catalog/namespace.h"
#include "catalog/pg_db_role_setting.h"
#include "commands/dbcommands.h"
#include "utils/array.h"
#include "utils/rel.h"
}

namespace snowflake {
namespace {

std::string_view take_until(char end, std::string_view& rest) {
  const std::string_view field = rest.substr(0, rest.find(end));
  rest.remove_prefix(std::min(field.size() + 1, rest.size()));
  return field;
}

// src/pool/extension_notes.sql says what the fields are. A plain list has only the first.
PoolShards parse_note(std::string_view text) {
  PoolShards shards{};
  const std::string_view pooled = take_until(' ', text);
  take_until(' ', text);
  const std::string_view removed = take_until(' ', text);
  if (!pooled.empty()) parse_shard_list(pooled, shards.pooled);
  if (!removed.empty()) parse_shard_list(removed, shards.removed);
  shards.removed_end_ms = strtoll(show(text), nullptr, 10);
  return shards;
}

std::optional<PoolSetting> parse_setting(Oid database, std::string_view setting) {
  constexpr std::string_view kNote = "snowflake_pool.note_";
  const std::string_view name = take_until('=', setting);
  if (name == "snowflake_pool.shards") return PoolSetting{false, database, show(setting)};
  if (!name.starts_with(kNote)) return std::nullopt;
  return PoolSetting{true, atooid(show(name.substr(kNote.size()))), show(setting)};
}

Oid internal_schema() { return get_namespace_oid(kInternalSchema, true); }

Oid spans_table() { return get_relname_relid("pool_spans", internal_schema()); }

// The body is SELECT 'NOTE'. Only a superuser can create a function in that schema.
PoolShards read_record() {
  HeapTuple row = SearchSysCache3(PROCNAMEARGSNSP, CStringGetDatum("pool_record"),
                                  PointerGetDatum(buildoidvector(nullptr, 0)),
                                  ObjectIdGetDatum(internal_schema()));
  if (row == nullptr) return {};
  bool is_null = false;
  std::string_view body =
      TextDatumGetCString(SysCacheGetAttr(PROCNAMEARGSNSP, row, Anum_pg_proc_prosrc, &is_null));
  ReleaseSysCache(row);
  take_until('\'', body);
  return parse_note(take_until('\'', body));
}

// The first columns are shard, is_pooled and end_ms.
void add_rows(Relation table, PoolShards& shards) {
  TupleDesc type = RelationGetDescr(table);
  constexpr std::array<Oid, 7> kTypes{INT4OID, BOOLOID, INT8OID, INT8OID,
                                      INT8OID, INT8OID, TEXTOID};
  if (!is_heap_of(table, kTypes)) return;
  const auto add_row = [&](HeapTuple row) {
    bool is_null = false;
    const int32_t number = DatumGetInt32(heap_getattr(row, 1, type, &is_null));
    if (number < 0 || number >= kMaxShards) return;
    if (DatumGetBool(heap_getattr(row, 2, type, &is_null))) {
      shards.pooled.set(number);
      return;
    }
    const int64_t end_ms = DatumGetInt64(heap_getattr(row, 3, type, &is_null));
    shards.removed.set(number);
    shards.removed_end_ms = std::max(shards.removed_end_ms, end_ms);
  };
  // The caller's snapshot may be older than the pool.
  Snapshot latest = RegisterSnapshot(GetLatestSnapshot());
  for_each_match(RelationGetRelid(table), InvalidOid, {}, add_row, latest);
  UnregisterSnapshot(latest);
}

}  // namespace

PoolShards PoolSetting::shards() const { return parse_note(text); }

std::span<const PoolSetting> pool_settings() {
  StringInfoData found;
  initStringInfo(&found);
  Relation catalog = table_open(DbRoleSettingRelationId, AccessShareLock);
  const auto add_row = [&](HeapTuple row) {
    const Oid database = reinterpret_cast<Form_pg_db_role_setting>(GETSTRUCT(row))->setdatabase;
    bool is_null = false;
    const Datum list =
        heap_getattr(row, Anum_pg_db_role_setting_setconfig, RelationGetDescr(catalog), &is_null);
    if (is_null) return;
    ArrayIterator items = array_create_iterator(DatumGetArrayTypeP(list), 0, nullptr);
    for (Datum item = 0; array_iterate(items, &item, &is_null);) {
      const auto setting = parse_setting(database, is_null ? "" : TextDatumGetCString(item));
      if (!setting) continue;
      appendBinaryStringInfo(&found, reinterpret_cast<const char*>(&*setting), sizeof *setting);
    }
  };
  for_each_match(DbRoleSettingRelationId, InvalidOid,
                 {{Anum_pg_db_role_setting_setrole, ObjectIdGetDatum(InvalidOid)}}, add_row);
  table_close(catalog, AccessShareLock);
  return {reinterpret_cast<const PoolSetting*>(found.data), found.len / sizeof(PoolSetting)};
}

// A database with an empty pool has no list.
bool is_kept(const PoolSetting& note) {
  for (const PoolSetting& setting : pool_settings()) {
    if (!setting.is_note && setting.database == note.database) return true;
  }
  return note.shards().pooled.none() && get_database_name(note.database) != nullptr;
}

bool has_pool_tables() { return spans_table() != InvalidOid; }

PoolShards stored_pool() {
  const Oid spans = spans_table();
  PoolShards shards = read_record();
  // An unlogged table has a record. Opening it would wait for a TRUNCATE, and fail on a standby.
  if (get_rel_persistence(spans) != RELPERSISTENCE_PERMANENT) return shards;
  Relation table = try_relation_open(spans, AccessShareLock);
  if (table == nullptr) return shards;
  if (RelationIsPermanent(table)) {
    add_rows(table, shards);
  } else {
    shards = read_record();  // it was converted while we waited
  }
  relation_close(table, AccessShareLock);
  return shards;
}

}  // namespace snowflake
