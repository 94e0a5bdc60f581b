#include "ids/public/keyring.h"

#include "support/own_table.h"
#include "support/problem.h"
#include "support/query.h"
#include "support/values.h"

extern "C" {
#include "access/heapam.h"
#include "catalog/pg_type.h"
}

namespace snowflake {
namespace {

void require_valid(std::string_view name) {
  if (!name.empty() && name.size() < NAMEDATALEN && !name.starts_with("\\x")) return;
  // It may be the key itself, so the message leaves it out.
  fail({ERRCODE_INVALID_PARAMETER_VALUE, "invalid key name",
        "Pass the name of a stored key. To pass the key itself, call snowflake_encrypt().",
        psprintf("A key name must be 1 to 63 bytes long, and must not start with \\x. This one has "
                 "%zu bytes.",
                 name.size())});
}

// Null if there is none.
Relation open_keys(LOCKMODE mode) {
  const Oid id = get_relname_relid("keys", get_namespace_oid("snowflake_keys", true));
  Relation table = id != InvalidOid ? try_relation_open(id, mode) : nullptr;
  if (table == nullptr) return nullptr;
  if (!belongs_to_database_owner(table) ||
      !is_heap_of(table, std::array<Oid, 2>{TEXTOID, BYTEAOID}) ||
      RelationGetIndexList(table) != NIL) {
    fail(
        {ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
         "snowflake_keys.keys is not the table that snowflake_create_key() made",
         "Make pg_database_owner its owner, and remove any index or column that was added to it."});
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
      fail({ERRCODE_DUPLICATE_OBJECT, psprintf("more than one key is named \"%s\"", show(name)),
            "Delete the wrong one from snowflake_keys.keys."});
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
    fail({ERRCODE_UNDEFINED_OBJECT, psprintf("key \"%s\" does not exist", show(name)),
          "Check the name, or create the key with snowflake_create_key()."});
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
    fail({ERRCODE_DUPLICATE_OBJECT, psprintf("key \"%s\" already exists", show(name)),
          "Choose another name. Replacing a key would break every saved public ID."});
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
