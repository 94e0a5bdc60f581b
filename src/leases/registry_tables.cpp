#include "leases/registry_tables.h"

#include "support/own_table.h"
#include "support/problem.h"
#include "support/query.h"

extern "C" {
#include "catalog/indexing.h"
#include "commands/extension.h"
}

namespace snowflake {
namespace {

struct Shape {
  const char* name;
  const char* columns;
  std::array<Oid, 6> types;
  RegProcedure key_equals;
};

// Times are Unix ms. The nil UUID is nobody.
constexpr std::array<Shape, 3> kShapes{{
    {"snowflake_registry_holders",
     "id uuid PRIMARY KEY, name text NOT NULL, last_request bigint NOT NULL,"
     "end_ms bigint NOT NULL, heard_ms bigint NOT NULL, clock_offset_ms bigint NOT NULL",
     {UUIDOID, TEXTOID, INT8OID, INT8OID, INT8OID, INT8OID},
     F_UUID_EQ},
    {"snowflake_registry_shards",
     "first_shard integer PRIMARY KEY, last_shard integer NOT NULL, holder uuid NOT NULL,"
     "start_ms bigint NOT NULL, revoked uuid NOT NULL",
     {INT4OID, INT4OID, UUIDOID, INT8OID, UUIDOID},
     F_INT4EQ},
    {"snowflake_registry_fence",
     "one boolean PRIMARY KEY, history text NOT NULL, fence_ms bigint NOT NULL",
     {BOOLOID, TEXTOID, INT8OID},
     F_BOOLEQ},
}};

std::span<const Oid> types_of(const Shape& shape) {
  return {shape.types.begin(), std::find(shape.types.begin(), shape.types.end(), InvalidOid)};
}

// We write with CatalogTupleInsert, whose CatalogIndexInsert keeps up only plain indexes.
bool has_key_and_plain_indexes(Relation table) {
  const List* indexes = RelationGetIndexList(table);
  bool has_key = false;
  for (int i = 0; i < list_length(indexes); ++i) {
    HeapTuple row = SearchSysCache1(INDEXRELID, ObjectIdGetDatum(list_nth_oid(indexes, i)));
    if (row == nullptr) return false;
    const auto* index = reinterpret_cast<Form_pg_index>(GETSTRUCT(row));
    const bool is_plain = heap_attisnull(row, Anum_pg_index_indexprs, nullptr) &&
                          heap_attisnull(row, Anum_pg_index_indpred, nullptr) &&
                          !index->indisexclusion && index->indimmediate;
    has_key |= index->indisprimary && index->indnatts == 1 && index->indkey.values[0] == 1;
    ReleaseSysCache(row);
    if (!is_plain) return false;
  }
  return has_key;
}

RegistryTable open_table(Oid oid, const Shape& shape, LOCKMODE mode) {
  if (oid == InvalidOid) refuse_damaged_registry(psprintf("Table %s is missing.", shape.name));
  Relation table = relation_open(oid, mode);
  const FormData_pg_class& form = *table->rd_rel;
  if (!belongs_to_database_owner(table)) {
    fail({ERRCODE_INSUFFICIENT_PRIVILEGE,
          psprintf("the lease registry does not trust \"%s\", which belongs to role \"%s\"",
                   shape.name, GetUserNameFromId(form.relowner, false)),
          "If it is the registry's own table, give it to pg_database_owner. If not, drop it."});
  }
  if (!is_heap_of(table, types_of(shape)) || !RelationIsPermanent(table) ||
      !has_key_and_plain_indexes(table)) {
    refuse_damaged_registry(psprintf(
        "%s is not a logged table with the registry's columns, its key, and only plain indexes.",
        shape.name));
  }
  return {table, shape.key_equals};
}

HeapTuple form_row(Relation table, Row& row) {
  std::array<bool, std::tuple_size_v<Row>> nulls{};
  return heap_form_tuple(RelationGetDescr(table), row.data(), nulls.data());
}

}  // namespace

void refuse_damaged_registry(const char* detail) {
  fail({ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE, "the lease registry's tables are damaged",
        "If a restore is under way, let it finish. If not, undo the change, or stop the holders "
        "for a lease period and drop the three tables snowflake_registry_*.",
        detail});
}

SysScanDesc RegistryTable::scan(Snapshot snapshot, std::optional<Datum> key) const {
  if (!key) return systable_beginscan(relation, InvalidOid, false, snapshot, 0, nullptr);
  ScanKeyData match;
  ScanKeyInit(&match, 1, BTEqualStrategyNumber, key_equals, *key);
  list_free(RelationGetIndexList(relation));  // sets rd_pkindex
  return systable_beginscan(relation, relation->rd_pkindex, true, snapshot, 1, &match);
}

std::optional<Row> RegistryTable::next(SysScanDesc scan, TransactionId* writer) const {
  HeapTuple tuple = systable_getnext(scan);
  if (tuple == nullptr) {
    systable_endscan(scan);
    return std::nullopt;
  }
  Row row{};
  std::array<bool, std::tuple_size_v<Row>> nulls{};
  heap_deform_tuple(tuple, RelationGetDescr(relation), row.data(), nulls.data());
  if (nulls != decltype(nulls){}) {
    refuse_damaged_registry(psprintf("Table %s has a NULL.", RelationGetRelationName(relation)));
  }
  if (writer != nullptr) *writer = HeapTupleHeaderGetRawXmin(tuple->t_data);
  return row;
}

void RegistryTable::insert(Row row) const { CatalogTupleInsert(relation, form_row(relation, row)); }

void RegistryTable::put(Snapshot snapshot, Row row) const {
  SysScanDesc found = scan(snapshot, row[0]);
  if (HeapTuple old = systable_getnext(found)) {
    CatalogTupleUpdate(relation, &old->t_self, form_row(relation, row));
  } else {
    insert(row);
  }
  systable_endscan(found);
}

void RegistryTable::remove(Snapshot snapshot, Datum key) const {
  SysScanDesc found = scan(snapshot, key);
  if (HeapTuple old = systable_getnext(found)) CatalogTupleDelete(relation, &old->t_self);
  systable_endscan(found);
}

void RegistryTables::close() const {
  for (const RegistryTable& table : {holders, shards, fence}) table_close(table.relation, NoLock);
}

std::optional<RegistryTables> open_registry_tables(Oid schema, LOCKMODE mode) {
  std::array<Oid, kShapes.size()> oids{};
  for (size_t i = 0; i < oids.size(); ++i) oids[i] = get_relname_relid(kShapes[i].name, schema);
  if (oids == decltype(oids){}) return std::nullopt;
  return RegistryTables{open_table(oids[0], kShapes[0], mode),
                        open_table(oids[1], kShapes[1], mode),
                        open_table(oids[2], kShapes[2], mode)};
}

RegistryTables create_registry_tables(Oid schema) {
  StringInfoData statements;
  initStringInfo(&statements);
  for (const Shape& shape : kShapes) {
    // Any role may dump a database.
    appendStringInfo(&statements,
                     "CREATE TABLE %1$s (%2$s) USING heap;"
                     "COMMENT ON TABLE %1$s IS 'internal: use the view snowflake_leases';"
                     "GRANT SELECT ON %1$s TO PUBLIC;"
                     "ALTER TABLE %1$s OWNER TO pg_database_owner;",
                     quote_qualified_identifier(get_namespace_name(schema), shape.name),
                     shape.columns);
  }
  // In the update from 1.0, they would become members. After an error the server resets this.
  const bool was_creating = creating_extension;
  creating_extension = false;
  run_as_superuser(statements.data);
  creating_extension = was_creating;
  CommandCounterIncrement();

  // The statements went by the schema's name, which may have passed to another meanwhile.
  const auto tables = open_registry_tables(schema, RowExclusiveLock);
  const auto is_ours = [](const RegistryTable& table) {
    return table.relation->rd_rel->relowner == ROLE_PG_DATABASE_OWNER;
  };
  if (!tables || !is_ours(tables->holders) || !is_ours(tables->shards) || !is_ours(tables->fence)) {
    elog(ERROR, "the extension's schema was renamed as the registry was made");
  }
  return *tables;
}

}  // namespace snowflake
