#include "generator/ownership.h"

#include "core/scanner.h"

#include "generator/catalog/catalog.h"
#include "generator/memory/shared_state.h"
#include "support/query.h"
#include "support/values.h"

namespace snowflake {
namespace {

constexpr const char* kRecord = "recorded_ownership";

bool take_list(Scanner& in, ShardSet& shards) {
  if (!in.take(";")) return false;
  const std::string_view list = in.take_while([](char c) { return c != ';' && c != '\''; });
  return !trim(list).empty() && parse_shard_list(list, shards).fault == ShardListFault::none;
}

// The body is SELECT 'mark;received;handed over'. Only a superuser can create it in that schema.
bool read_record(Ownership& ownership) {
  const Oid schema = get_namespace_oid(kInternalSchema, true);
  HeapTuple row =
      SearchSysCache3(PROCNAMEARGSNSP, CStringGetDatum(kRecord),
                      PointerGetDatum(buildoidvector(nullptr, 0)), ObjectIdGetDatum(schema));
  if (row == nullptr) return false;
  bool is_null = false;
  const char* body =
      TextDatumGetCString(SysCacheGetAttr(PROCNAMEARGSNSP, row, Anum_pg_proc_prosrc, &is_null));
  ReleaseSysCache(row);

  Scanner in{trim(body)};
  in.take("SELECT '");
  const std::string_view mark = in.take_while(is_digit);
  if (!take_list(in, ownership.received) || !take_list(in, ownership.handed_over)) {
    fail({ERRCODE_INVALID_TEXT_REPRESENTATION,
          "function snowflake_internal.recorded_ownership() does not hold what a move wrote",
          "Put the shards that this server owns in snowflake.shards, and then drop the function."});
  }
  if (ownership.received.none()) return true;
  for_each_row("SELECT snowflake_internal.own_mark()", [&](auto column) {
    if (mark != column(1)) ownership.received.reset();
  });
  return true;
}

}  // namespace

const Ownership* recorded_ownership() {
  static Ownership ownership;
  static bool is_recorded = false;
  static uint64_t read_at = 0;
  // A statement that has all its locks would not hear of a handover otherwise.
  AcceptInvalidationMessages();
  while (read_at != catalog_cache.invalidations) {
    const uint64_t invalidations = catalog_cache.invalidations;
    is_recorded = read_record(ownership);
    read_at = invalidations;
  }
  return is_recorded ? &ownership : nullptr;
}

// Call it after the record has committed. From then on no ID of a shard that was handed over
// leaves, even from a statement that is running: src/core/window.h checks the generation last.
SQL_FUNCTION(snowflake_revoke_windows) {
  if (!superuser()) aclcheck_error(ACLCHECK_NO_PRIV, OBJECT_FUNCTION, "revoke_windows");
  SharedState& shared = shared_state();
  LWLockAcquire(&shared.lock, LW_EXCLUSIVE);
  ++shared.generation;
  LWLockRelease(&shared.lock);
  PG_RETURN_VOID();
}

// The other databases that have made IDs since the server started.
SQL_FUNCTION(snowflake_other_databases) {
  ArrayBuildState* found = initArrayResult(OIDOID, CurrentMemoryContext, false);
  SharedState& shared = shared_state();
  LWLockAcquire(&shared.lock, LW_SHARED);
  for (const DatabaseEntry& entry : shared.databases) {
    if (entry.database == MyDatabaseId || entry.written_ms == 0) continue;
    accumArrayResult(found, ObjectIdGetDatum(entry.database), false, OIDOID, CurrentMemoryContext);
  }
  LWLockRelease(&shared.lock);
  return makeArrayResult(found, CurrentMemoryContext);
}

}  // namespace snowflake
