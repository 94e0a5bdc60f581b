#include "ids/public/keyring.h"

#include "support/problem.h"
#include "support/query.h"
#include "support/values.h"

extern "C" {
#include "access/heapam.h"
#include "catalog/pg_am.h"
#include "catalog/pg_type.h"
#include "utils/rel.h"
}

namespace snowflake {
namespace {

void require_valid(std::string_view name) {
  if (!name.empty() && name.size() < NAMEDATALEN && !name.starts_with("\\x")) return;
  // It may be the key itself, so the message leaves it out.
  fail({ERRCODE_INVALID_PARAMETER_VALUE, psprintf("%zu bytes are no name of a key", name.size()),
        "Give a name of 1 to 63 bytes. To pass the key itself, call snowflake_encrypt()."});
}

// Null if there is none.
Relation open_keys(LOCKMODE mode) {
  const Oid id = get_relname_relid("keys", get_namespace_oid("snowflake_keys", true));
  Relation table = id != InvalidOid ? try_relation_open(id, mode) : nullptr;
  if (table == nullptr) return nullptr;
  if (!has_privs_of_role(table->rd_rel->relowner, ROLE_PG_DATABASE_OWNER) ||
      table->rd_rel->relkind != RELKIND_RELATION || table->rd_rel->relam != HEAP_TABLE_AM_OID ||
      table->rd_att->natts != 2 || get_atttype(id, 1) != TEXTOID ||
      get_atttype(id, 2) != BYTEAOID || RelationGetIndexList(table) != NIL) {
    fail({ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
          "snowflake_keys.keys is not the table that snowflake_create_key() made",
          "It must belong to pg_database_owner, and have its two columns and no index."});
  }
  return table;
}

bytea* find_key(Relation table, std::string_view name) {
  bytea* key = nullptr;
  SysScanDesc scan = systable_beginscan(table, InvalidOid, false, nullptr, 0, nullptr);
  while (HeapTuple row = systable_getnext(scan)) {
    std::array<Datum, 2> values{};
    std::array<bool, 2> nulls{};
    heap_deform_tuple(row, RelationGetDescr(table), values.data(), nulls.data());
    if (nulls[0] || nulls[1] || name != TextDatumGetCString(values[0])) continue;
    // A data-only restore can bring a second one.
    if (key != nullptr &&
        !DatumGetBool(DirectFunctionCall2(byteaeq, PointerGetDatum(key), values[1]))) {
      fail({ERRCODE_DUPLICATE_OBJECT, psprintf("two keys are named \"%s\"", show(name)),
            "Delete one from snowflake_keys.keys."});
    }
    key = DatumGetByteaPCopy(values[1]);
  }
  systable_endscan(scan);
  return key;
}

}  // namespace

bytea* stored_key(std::string_view name) {
  require_valid(name);
  Relation table = open_keys(AccessShareLock);
  bytea* key = table != nullptr ? find_key(table, name) : nullptr;
  if (key == nullptr) {
    fail({ERRCODE_UNDEFINED_OBJECT, psprintf("there is no key named \"%s\"", show(name)),
          "Check the name, or make the key with snowflake_create_key()."});
  }
  relation_close(table, AccessShareLock);
  return key;
}

void store_key(std::string_view name, const bytea* key) {
  require_valid(name);
  Relation table = open_keys(ShareRowExclusiveLock);
  if (table == nullptr) {
    // Made as its owner, it gets none of a superuser's default privileges.
    run_as_superuser(
        "CREATE SCHEMA snowflake_keys AUTHORIZATION pg_database_owner CREATE TABLE keys "
        "(name text NOT NULL, key bytea NOT NULL) USING heap");
    CommandCounterIncrement();
    table = open_keys(ShareRowExclusiveLock);
  }
  if (find_key(table, name) != nullptr) {
    fail({ERRCODE_DUPLICATE_OBJECT, psprintf("a key named \"%s\" exists", show(name)),
          "Choose another name. A new key under this one would break every saved public ID."});
  }
  std::array values{CStringGetTextDatum(show(name)), PointerGetDatum(key)};
  std::array<bool, 2> nulls{};
  HeapTuple row = heap_form_tuple(RelationGetDescr(table), values.data(), nulls.data());
  // Whoever reads all changes by logical decoding does not get the key.
  heap_insert(table, row, GetCurrentCommandId(true), HEAP_INSERT_NO_LOGICAL, nullptr);
  relation_close(table, NoLock);
  CommandCounterIncrement();
}

}  // namespace snowflake
