// The last steps, which concern all the tables: catch up, and swap.
//
// The application waits for the plan, a last round and the plan's statements. A first plan only
// says what to lock. The one that runs is made under the locks, since GRANT and some DDL take none.
#include "convert/definitions.h"
#include "convert/lock.h"
#include "convert/online/catch_up.h"
#include "convert/online/parking.h"
#include "convert/online/rows.h"

namespace snowflake {
namespace {

constexpr int64_t kLongestLastRoundMs = 50;
constexpr int64_t kLongestHoldMs = 1000;

enum class Outcome : uint8_t { kSwapped, kMissed, kOutdated };

struct Plan {
  MemoryContext memory;
  std::span<Oid> copied;
  std::span<Oid> kept;
  std::span<Oid> locks;
  const char* settling;  // a query that records old keys, and gives the statement to run last
  const char* statements;
};

List* relations_in(Datum array) {
  List* relations = NIL;
  Datum element = 0;
  bool is_null = false;
  for (ArrayIterator each = array_create_iterator(DatumGetArrayTypeP(array), 0, nullptr);
       array_iterate(each, &element, &is_null);) {
    relations = lappend_oid(relations, DatumGetObjectId(element));
  }
  return relations;
}

// The plan of the call's keys, also and shard. It raises any obstacle.
Plan make_plan(FunctionCallInfo fcinfo, MemoryContext parent) {
  MemoryContext memory = AllocSetContextCreate(parent, "plan", 0, 8192, 8192);
  std::array<Oid, 3> types{TEXTARRAYOID, TEXTARRAYOID, INT8OID};
  std::array values{PG_GETARG_DATUM(0), PG_GETARG_DATUM(1), PG_GETARG_DATUM(2)};
  const auto null = [&](int n) { return PG_ARGISNULL(n) ? 'n' : ' '; };
  SPI_execute_with_args(
      "SELECT * FROM snowflake_internal.online_swap_plan($1, $2, $3, "
      "pg_catalog.current_setting('search_path'))",
      3, types.data(), values.data(), std::array{null(0), null(1), null(2)}.data(), false, 0);
  MemoryContextSwitchTo(memory);
  SPITupleTable* result = SPI_tuptable;
  const auto text = [&](int n) { return SPI_getvalue(result->vals[0], result->tupdesc, n); };
  const auto relations = [&](int n) {
    bool is_null = false;
    return relations_in(SPI_getbinval(result->vals[0], result->tupdesc, n, &is_null));
  };
  Plan plan{memory, sorted_set(relations(1)), sorted_set(relations(2)), {}, text(4), text(5)};

  List* locks = list_concat(relations(1), relations(2));
  ListCell* cell = nullptr;
  foreach (cell, relations(3)) {
    locks = list_concat(locks, find_all_inheritors(lfirst_oid(cell), NoLock, nullptr));
  }
  for (const Oid table : plan.copied) claim(table);
  lock_briefly(plan.copied, AccessShareLock);
  for (const Oid table : plan.copied) {
    const Watch watch = require_watch(table).first;
    for (const Oid side : {watch.copy, watch.map, watch.logs[0], watch.logs[1]}) {
      locks = lappend_oid(locks, side);
    }
  }
  plan.locks = sorted_set(locks);
  SPI_freetuptable(result);
  MemoryContextSwitchTo(CurTransactionContext);
  return plan;
}

// These locks stop no reader or writer, and outlast a commit. They keep autovacuum from coming back
// between two tries.
void hold(std::span<Oid> relations) {
  lock_briefly(relations, ShareUpdateExclusiveLock);
  for (const Oid relation : relations) {
    LockRelId id{relation, MyDatabaseId};
    LockRelationIdForSession(&id, ShareUpdateExclusiveLock);
  }
}

void release(std::span<const Oid> relations) {
  for (const Oid relation : relations) {
    LockRelId id{relation, MyDatabaseId};
    UnlockRelationIdForSession(&id, ShareUpdateExclusiveLock);
  }
}

// It lets go of its locks if it does not get them all, if the plan now needs others, or if the last
// round is too big.
Outcome try_swap(FunctionCallInfo fcinfo, const Plan& first, int64_t queue_ms) {
  // For any lock that the statements need besides, since the application will be waiting.
  (void)set_config_option("lock_timeout", show_number(brief_queue_ms()), PGC_USERSET, PGC_S_SESSION,
                          GUC_ACTION_LOCAL, true, 0, false);
  Plan plan{};
  bool is_outdated = false;
  const char* last = nullptr;
  std::span<Stamps> stamps;
  ErrorData* error = try_out(true, [&] {
    lock_functions();  // before the application has to wait
    if (!try_locks(first.locks, AccessExclusiveLock, queue_ms)) let_go();
    lock_definitions(first.locks);
    plan = make_plan(fcinfo, CurTransactionContext);
    is_outdated = !std::ranges::is_permutation(plan.locks, first.locks);
    if (is_outdated) let_go();
    last = run(plan.settling);  // What its event triggers write is in the last round.
    stamps = replay_within(plan.copied, kLongestLastRoundMs);
  });
  if (error != nullptr) {
    if (error->sqlerrcode != ERRCODE_LOCK_NOT_AVAILABLE) ReThrowError(error);
    return is_outdated ? Outcome::kOutdated : Outcome::kMissed;
  }
  run_parked(stamps, plan.kept, plan.statements, last);
  return Outcome::kSwapped;
}

// A short round comes before each try, so that the last one has next to nothing to do.
bool try_for_a_while(FunctionCallInfo fcinfo, const Plan& plan, CatchUp& catch_up,
                     Attempts& attempts) {
  const TimestampTz start = GetCurrentTimestamp();
  while (ms_since(start) < kLongestHoldMs && catch_up.has_short_round(plan.copied)) {
    const TimestampTz queued_at = GetCurrentTimestamp();
    Outcome outcome{};
    transaction([&] { outcome = try_swap(fcinfo, plan, attempts.queue_ms(brief_queue_ms())); });
    if (outcome != Outcome::kMissed) return outcome == Outcome::kSwapped;
    transaction([&] { attempts.rest(plan.locks.front(), queued_at); });
  }
  return false;
}

}  // namespace

SQL_FUNCTION(snowflake_online_swap) {
  begin_step(fcinfo);
  transaction([] {});  // It ends whatever the call's arguments have done.
  CatchUp catch_up;
  std::optional<Attempts> attempts;
  for (bool is_swapped = false; !is_swapped;) {
    Plan plan{};
    transaction([&] { plan = make_plan(fcinfo, fcinfo->flinfo->fn_mcxt); });
    if (plan.locks.empty()) break;
    catch_up.until_ready(plan.copied, plan.locks);
    if (!attempts.has_value()) attempts.emplace();
    transaction([&] { hold(plan.locks); });
    is_swapped = try_for_a_while(fcinfo, plan, catch_up, *attempts);
    release(plan.locks);
    MemoryContextDelete(plan.memory);
  }
  return end_step();
}

}  // namespace snowflake
