// The layout is recorded in the body of a function that is not a member of the extension. Unlike
// a row in a table, that is part of a schema-only dump and is restored before any data.
#include "pg/support/catalog.h"

#include "core/layout_text.h"
#include "core/scanner.h"

#include "pg/support/problem.h"
#include "pg/support/values.h"

namespace snowflake {

CatalogCache catalog_cache;

namespace {

constexpr const char* kRecordName = "snowflake_recorded_layout";
constexpr std::array kSequenceNames{"snowflake_horizon", "snowflake_dumped_horizon",
                                    "snowflake_layout_in_use"};

[[noreturn]] void fail_not_installed() {
  fail({ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
        "extension \"snowflake\" is not installed in this database, or is incomplete",
        "Run CREATE EXTENSION snowflake, and do not rename its objects."});
}

Oid extension_schema() {
  ScanKeyData name;
  ScanKeyInit(&name, Anum_pg_extension_extname, BTEqualStrategyNumber, F_NAMEEQ,
              CStringGetDatum("snowflake"));
  Relation extensions = table_open(ExtensionRelationId, AccessShareLock);
  SysScanDesc scan = systable_beginscan(extensions, ExtensionNameIndexId, true, nullptr, 1, &name);
  HeapTuple row = systable_getnext(scan);
  if (row == nullptr) fail_not_installed();
  const Oid schema = reinterpret_cast<Form_pg_extension>(GETSTRUCT(row))->extnamespace;
  systable_endscan(scan);
  table_close(extensions, AccessShareLock);
  return schema;
}

char* record_name(Oid schema) {
  return quote_qualified_identifier(get_namespace_name(schema), kRecordName);
}

// The record is read, never run. One that an ordinary role planted is ignored.
const char* record_body(Oid schema) {
  HeapTuple row =
      SearchSysCache3(PROCNAMEARGSNSP, CStringGetDatum(kRecordName),
                      PointerGetDatum(buildoidvector(nullptr, 0)), ObjectIdGetDatum(schema));
  if (row == nullptr) return nullptr;
  const Oid owner = reinterpret_cast<Form_pg_proc>(GETSTRUCT(row))->proowner;
  bool is_null = false;
  const char* body =
      TextDatumGetCString(SysCacheGetAttr(PROCNAMEARGSNSP, row, Anum_pg_proc_prosrc, &is_null));
  ReleaseSysCache(row);
  return has_privs_of_role(owner, ROLE_PG_DATABASE_OWNER) ? body : nullptr;
}

Layout recorded_layout(Oid schema) {
  const char* body = record_body(schema);
  if (body == nullptr) return kDefaultLayout;

  Scanner in{trim(body)};
  in.take("SELECT '");
  const ParsedLayout parsed = parse_layout(in.take_while([](char c) { return c != '\''; }));
  if (parsed.fault != LayoutFault::none) {
    fail({ERRCODE_INVALID_TEXT_REPRESENTATION,
          psprintf("function %s() does not hold a layout", record_name(schema)),
          "Drop the function and call snowflake_set_layout()."});
  }
  return parsed.layout;
}

void invalidate(Datum /*argument*/, int /*cache*/, uint32 /*hash*/) {
  ++catalog_cache.invalidations;
}

}  // namespace

void load_catalog() {
  // A new record and a dropped extension both change pg_proc.
  static bool is_listening = false;
  if (!is_listening) CacheRegisterSyscacheCallback(PROCOID, invalidate, 0);
  is_listening = true;

  const uint64_t invalidations = catalog_cache.invalidations;
  const Oid schema = extension_schema();
  Catalog found{};
  for (size_t role = 0; role < kSequenceNames.size(); ++role) {
    found.sequences[role] = get_relname_relid(kSequenceNames[role], schema);
    if (found.sequences[role] == InvalidOid) fail_not_installed();
  }
  found.schema = schema;
  found.layout = recorded_layout(schema);
  catalog_cache.catalog = found;
  catalog_cache.loaded_at = invalidations;
}

void record_layout(const Layout& layout) {
  // pg_database_owner stays the owner's role when the database is copied or changes hands.
  const char* statements = psprintf(
      "DROP FUNCTION IF EXISTS %1$s();"
      "CREATE FUNCTION %1$s() RETURNS pg_catalog.text LANGUAGE sql AS $$SELECT '%2$s'$$;"
      "COMMENT ON FUNCTION %1$s() IS 'written by snowflake_set_layout(); do not edit';"
      "ALTER FUNCTION %1$s() DEPENDS ON EXTENSION snowflake;"
      "ALTER FUNCTION %1$s() OWNER TO pg_database_owner",
      record_name(catalog().schema), show_layout(layout));

  const int settings_level = NewGUCNestLevel();
  (void)set_config_option("client_min_messages", "warning", PGC_USERSET, PGC_S_SESSION,
                          GUC_ACTION_SAVE, true, 0, false);
  as_superuser([&] {
    SPI_connect();
    if (SPI_execute(statements, false, 0) != SPI_OK_UTILITY) {
      elog(ERROR, "could not record the layout");
    }
    SPI_finish();
  });
  AtEOXact_GUC(true, settings_level);
}

}  // namespace snowflake
