#include "generator/catalog/records.h"

#include "core/layout_text.h"
#include "core/scanner.h"

#include "generator/catalog/catalog.h"
#include "support/query.h"
#include "support/values.h"

extern "C" {
#include "catalog/objectaddress.h"
#include "commands/extension.h"
}

namespace snowflake {
namespace {

char* qualified(Oid schema, const char* name) {
  return quote_qualified_identifier(get_namespace_name(schema), name);
}

std::string_view quoted_part(const char* body) {
  Scanner in{trim(body)};
  in.take("SELECT '");
  return in.take_while([](char c) { return c != '\''; });
}

// A record is read, never run.
template <typename Value>
Record<Value> read_record(Oid schema, const char* name, const char* writer,
                          std::optional<Value> (*parse)(const char*)) {
  HeapTuple row =
      SearchSysCache3(PROCNAMEARGSNSP, CStringGetDatum(name),
                      PointerGetDatum(buildoidvector(nullptr, 0)), ObjectIdGetDatum(schema));
  if (row == nullptr) return {};
  const Oid function = reinterpret_cast<Form_pg_proc>(GETSTRUCT(row))->oid;
  const Oid owner = reinterpret_cast<Form_pg_proc>(GETSTRUCT(row))->proowner;
  bool is_null = false;
  const char* body =
      TextDatumGetCString(SysCacheGetAttr(PROCNAMEARGSNSP, row, Anum_pg_proc_prosrc, &is_null));
  ReleaseSysCache(row);
  if (!has_privs_of_role(owner, ROLE_PG_DATABASE_OWNER)) return {function, std::nullopt};

  const std::optional<Value> value = parse(body);
  if (!value) {
    fail({ERRCODE_INVALID_TEXT_REPRESENTATION,
          psprintf("function %s() has been changed since %s() wrote it", qualified(schema, name),
                   writer),
          psprintf("Drop the function and call %s().", writer)});
  }
  return {function, value};
}

// pg_database_owner stays the owner's role when the database is copied or changes hands.
void write_record(Oid schema, const char* name, const char* writer, const char* value) {
  run_as_superuser(psprintf("DROP ROUTINE IF EXISTS %s()", qualified(schema, name)));
  if (value == nullptr) return;
  // In an update, it would become a member. After an error the server resets this.
  const bool was_creating = std::exchange(creating_extension, false);
  run_as_superuser(
      psprintf("CREATE FUNCTION %1$s() RETURNS text LANGUAGE sql AS $$SELECT '%2$s'$$;"
               "COMMENT ON FUNCTION %1$s() IS 'written by %3$s(); do not edit';"
               "ALTER FUNCTION %1$s() OWNER TO pg_database_owner",
               qualified(schema, name), value, writer));
  creating_extension = was_creating;
}

TransactionId written_by(int cache, Oid object) {
  HeapTuple row = SearchSysCache1(cache, ObjectIdGetDatum(object));
  if (row == nullptr) return InvalidTransactionId;
  const TransactionId writer = HeapTupleHeaderGetRawXmin(row->t_data);
  ReleaseSysCache(row);
  return writer;
}

}  // namespace

Record<Layout> read_layout_record(Oid schema) {
  return read_record(schema, kLayoutRecord, "snowflake_set_layout", parse_layout_record);
}

Record<int64_t> read_old_keys_record(Oid schema) {
  return read_record(schema, kOldKeysRecord, "snowflake_set_old_keys", parse_old_keys_record);
}

Record<ShardRange> read_spread_record(Oid schema) {
  return read_record(schema, kSpreadRecord, "snowflake_spread_old_keys", parse_spread_record);
}

std::optional<Layout> parse_layout_record(const char* body) {
  const ParsedLayout parsed = parse_layout(quoted_part(body));
  if (parsed.fault != LayoutFault::none) return std::nullopt;
  return parsed.layout;
}

std::optional<int64_t> parse_old_keys_record(const char* body) {
  const std::optional<int64_t> largest = parse_integer(quoted_part(body));
  return largest != INT64_MAX ? largest : std::nullopt;
}

std::optional<ShardRange> parse_spread_record(const char* body) {
  ShardRange shards{};
  if (parse_shard_range(quoted_part(body), shards) != ShardListFault::none) return std::nullopt;
  return shards;
}

void write_layout_record(Oid schema, const Layout& layout) {
  write_record(schema, kLayoutRecord, "snowflake_set_layout", show_layout(layout));
}

void write_old_keys_record(Oid schema, std::optional<int64_t> largest) {
  write_record(schema, kOldKeysRecord, "snowflake_set_old_keys",
               largest ? show_number(*largest) : nullptr);
}

void write_spread_record(Oid schema, ShardRange shards) {
  write_record(schema, kSpreadRecord, "snowflake_spread_old_keys",
               psprintf("%d-%d", shards.first, shards.last));
}

bool ties_record_to_extension(Node* command) {
  if (!IsA(command, AlterObjectDependsStmt)) return false;
  const auto* statement = castNode(AlterObjectDependsStmt, command);
  if (statement->objectType != OBJECT_FUNCTION || statement->remove) return false;
  const List* name = castNode(ObjectWithArgs, statement->object)->objname;
  if (strcmp(strVal(llast(name)), kLayoutRecord) != 0) return false;
  const char* extension = strVal(statement->extname);
  if (strcmp(extension, "snowflake") != 0 || get_extension_oid(extension, true) == InvalidOid) {
    return false;
  }
  // As in ExecAlterObjectDependsStmt, these raise the server's errors for a wrong name or role.
  Relation unused = nullptr;
  const ObjectAddress function =
      get_object_address(OBJECT_FUNCTION, statement->object, &unused, AccessShareLock, false);
  check_object_ownership(GetUserId(), OBJECT_FUNCTION, function, statement->object, nullptr);
  return get_func_namespace(function.objectId) == extension_schema() &&
         get_func_nargs(function.objectId) == 0;
}

void untie_layout_record(Oid schema) {
  const Oid function = read_layout_record(schema).function;
  if (function == InvalidOid) return;
  deleteDependencyRecordsForClass(ProcedureRelationId, function, ExtensionRelationId,
                                  DEPENDENCY_AUTO_EXTENSION);
}

bool predates_database_row(Oid function) {
  return TransactionIdPrecedes(written_by(PROCOID, function),
                               written_by(DATABASEOID, MyDatabaseId));
}

}  // namespace snowflake
