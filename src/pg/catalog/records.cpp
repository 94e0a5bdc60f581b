#include "pg/catalog/records.h"

#include "core/layout_text.h"
#include "core/scanner.h"

#include "pg/support/problem.h"
#include "pg/support/query.h"
#include "pg/support/values.h"

namespace snowflake {
namespace {

char* record_name(Oid schema) {
  return quote_qualified_identifier(get_namespace_name(schema), kRecordName);
}

TransactionId written_by(int cache, Oid object) {
  HeapTuple row = SearchSysCache1(cache, ObjectIdGetDatum(object));
  if (row == nullptr) return InvalidTransactionId;
  const TransactionId writer = HeapTupleHeaderGetRawXmin(row->t_data);
  ReleaseSysCache(row);
  return writer;
}

}  // namespace

// The record is read, never run.
LayoutRecord read_layout_record(Oid schema) {
  HeapTuple row =
      SearchSysCache3(PROCNAMEARGSNSP, CStringGetDatum(kRecordName),
                      PointerGetDatum(buildoidvector(nullptr, 0)), ObjectIdGetDatum(schema));
  if (row == nullptr) return {};
  const Oid function = reinterpret_cast<Form_pg_proc>(GETSTRUCT(row))->oid;
  const Oid owner = reinterpret_cast<Form_pg_proc>(GETSTRUCT(row))->proowner;
  bool is_null = false;
  const char* body =
      TextDatumGetCString(SysCacheGetAttr(PROCNAMEARGSNSP, row, Anum_pg_proc_prosrc, &is_null));
  ReleaseSysCache(row);
  if (!has_privs_of_role(owner, ROLE_PG_DATABASE_OWNER)) return {function, std::nullopt};

  const std::optional<Layout> layout = parse_layout_record(body);
  if (!layout) {
    fail({ERRCODE_INVALID_TEXT_REPRESENTATION,
          psprintf("function %s() does not hold a layout", record_name(schema)),
          "Drop the function and call snowflake_set_layout()."});
  }
  return {function, layout};
}

std::optional<Layout> parse_layout_record(const char* body) {
  Scanner in{trim(body)};
  in.take("SELECT '");
  const ParsedLayout parsed = parse_layout(in.take_while([](char c) { return c != '\''; }));
  if (parsed.fault != LayoutFault::none) return std::nullopt;
  return parsed.layout;
}

void write_layout_record(Oid schema, const Layout& layout) {
  // pg_database_owner stays the owner's role when the database is copied or changes hands.
  run_as_superuser(
      psprintf("DROP ROUTINE IF EXISTS %1$s();"
               "CREATE FUNCTION %1$s() RETURNS text LANGUAGE sql AS $$SELECT '%2$s'$$;"
               "COMMENT ON FUNCTION %1$s() IS 'written by snowflake_set_layout(); do not edit';"
               "ALTER FUNCTION %1$s() DEPENDS ON EXTENSION snowflake;"
               "ALTER FUNCTION %1$s() OWNER TO pg_database_owner",
               record_name(schema), show_layout(layout)));
}

bool predates_database_row(Oid function) {
  return TransactionIdPrecedes(written_by(PROCOID, function),
                               written_by(DATABASEOID, MyDatabaseId));
}

}  // namespace snowflake
