// The last steps, which concern all the tables: catch up, and swap.
//
// The application waits only for a last round and for the plan's statements. So the plan is made
// beforehand, under a hold: locks that stop DDL but no reader or writer, and that outlast a commit.
#include "convert/lock.h"
#include "convert/online/catch_up.h"
#include "convert/online/parking.h"
#include "convert/online/rows.h"

namespace snowflake {
namespace {

constexpr int64_t kLongestLastRoundMs = 50;
constexpr int64_t kLongestHoldMs = 1000;

struct Plan {
  MemoryContext memory;
  std::span<Oid> copied;
  std::span<Oid> kept;
  std::span<Oid> locks;
  const char* settling;  // a query that needs the rows, and gives the statement to run last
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
Plan make_plan(FunctionCallInfo fcinfo) {
  MemoryContext memory = AllocSetContextCreate(fcinfo->flinfo->fn_mcxt, "plan", 0, 8192, 8192);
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

// Returns false, having let go of its locks, if it does not get them or the last round is too big.
bool try_swap(const Plan& plan, int64_t queue_ms) {
  // For any lock that the statements need besides, since the application will be waiting.
  (void)set_config_option("lock_timeout", show_number(brief_queue_ms()), PGC_USERSET, PGC_S_SESSION,
                          GUC_ACTION_LOCAL, true, 0, false);
  const char* last = nullptr;
  ErrorData* error = try_out(true, [&] {
    if (!try_locks(plan.locks, AccessExclusiveLock, queue_ms)) let_go();
    last = run(plan.settling);  // What its event triggers write is in the last round.
    replay_within(plan.copied, kLongestLastRoundMs);
  });
  if (error != nullptr) {
    if (error->sqlerrcode != ERRCODE_LOCK_NOT_AVAILABLE) ReThrowError(error);
    return false;
  }
  run_parked(plan.copied, plan.kept, plan.statements);
  if (last != nullptr) run(last);
  return true;
}

// A short round comes before each try, so that the last one has next to nothing to do.
bool try_for_a_while(const Plan& plan, CatchUp& catch_up, Attempts& attempts) {
  const TimestampTz start = GetCurrentTimestamp();
  while (ms_since(start) < kLongestHoldMs && catch_up.has_short_round(plan.copied)) {
    const TimestampTz queued_at = GetCurrentTimestamp();
    bool is_swapped = false;
    transaction([&] { is_swapped = try_swap(plan, attempts.queue_ms(brief_queue_ms())); });
    if (is_swapped) return true;
    transaction([&] { attempts.rest(plan.locks.front(), queued_at); });
  }
  return false;
}

}  // namespace

SQL_FUNCTION(snowflake_online_swap) {
  begin_step(fcinfo);
  transaction([] {});  // It ends whatever the call's arguments have done.
  Plan plan{};
  transaction([&] { plan = make_plan(fcinfo); });
  CatchUp catch_up;
  std::optional<Attempts> attempts;
  for (bool is_swapped = plan.locks.empty(); !is_swapped;) {
    catch_up.until_ready(plan.copied, plan.locks);
    if (!attempts.has_value()) attempts.emplace();
    const Plan guess = plan;
    transaction([&] { hold(guess.locks); });
    transaction([&] { plan = make_plan(fcinfo); });
    is_swapped = plan.locks.empty() || (std::ranges::is_permutation(plan.locks, guess.locks) &&
                                        try_for_a_while(plan, catch_up, *attempts));
    release(guess.locks);
    MemoryContextDelete(guess.memory);
  }
  return end_step();
}

}  // namespace snowflake
