// Taking many locks without holding up the application for long, or deadlocking with it.
//
// A request for ACCESS EXCLUSIVE stops all who come after it. So a round first outlasts the present
// holders, outside the queue. Then it takes SHARE UPDATE EXCLUSIVE, which stops no reader or
// writer, and waits long enough for autovacuum to yield. Only then does it queue, for a time well
// below deadlock_timeout. If that fails it lets go of everything.
#include "convert/lock.h"

#include "convert/definitions.h"
#include "support/commands.h"
#include "support/values.h"

extern "C" {
#include "catalog/pg_inherits.h"
}

namespace snowflake {
namespace {

constexpr int64_t kQuietMs = 1000;
constexpr int64_t kShortestQueueMs = 3;
constexpr int64_t kLongestBriefQueueMs = 100;

bool ends_soon(VirtualTransactionId transaction, TimestampTz start) {
  while (!VirtualXactLock(transaction, false)) {
    if (ms_since(start) >= quiet_ms()) return false;
    pause_for(1 + ms_since(start) / 10);
  }
  return true;
}

void announce_lasting(Transactions transactions, Oid relation) {
  const TimestampTz start = GetCurrentTimestamp();
  for (const VirtualTransactionId transaction : transactions) {
    if (!is_autovacuum(transaction) && !ends_soon(transaction, start)) {
      announce(transaction, relation);
    }
  }
}

void outlast_holders(Oid relation, LOCKMODE mode) {
  const Transactions holders = find_holders(relation, mode);
  announce_lasting(holders, relation);
  for (const VirtualTransactionId holder : holders) {
    if (!is_autovacuum(holder)) VirtualXactLock(holder, true);
  }
}

void lock_within(Oid relation, LOCKMODE mode, int64_t timeout_ms) {
  if (ConditionalLockRelationOid(relation, mode)) return;
  const int settings_level = NewGUCNestLevel();
  set_for_now("lock_timeout", show_number(std::clamp<int64_t>(timeout_ms, 1, PG_INT32_MAX)));
  LockRelationOid(relation, mode);
  CHECK_FOR_INTERRUPTS();  // The timeout may have struck just as the lock came.
  AtEOXact_GUC(true, settings_level);
}

// All the locks or none. The one that it misses goes first, since the application seems to take
// that one first.
bool try_each(std::span<Oid> relations, auto lock) {
  Oid* volatile wanted = nullptr;
  ErrorData* error = try_out(true, [&] {
    for (Oid& relation : relations) {
      wanted = &relation;
      lock(relation);
    }
  });
  if (error == nullptr) return true;
  if (error->sqlerrcode != ERRCODE_LOCK_NOT_AVAILABLE) ReThrowError(error);
  std::rotate(relations.data(), wanted, wanted + 1);
  return false;
}

bool try_without_queue(std::span<Oid> relations) {
  return try_each(relations, [](Oid relation) {
    if (ConditionalLockRelationOid(relation, ShareUpdateExclusiveLock)) return;
    for (const auto holder : find_holders(relation, ShareUpdateExclusiveLock)) {
      announce(holder, relation);
    }
    lock_within(relation, ShareUpdateExclusiveLock, int64_t{3} * DeadlockTimeout);
  });
}

void lock_all(std::span<Oid> relations, LOCKMODE mode, int64_t longest_queue_ms) {
  Attempts attempts;
  MemoryContext scratch = AllocSetContextCreate(CurrentMemoryContext, "round", 0, 8192, 8192);
  MemoryContext caller = MemoryContextSwitchTo(scratch);
  for (;;) {
    for (const Oid relation : relations) {
      outlast_holders(relation, mode);
      MemoryContextReset(scratch);
    }
    TimestampTz queued_at = GetCurrentTimestamp();
    ErrorData* error = try_out(true, [&] {
      const bool is_near = mode < ShareUpdateExclusiveLock || try_without_queue(relations);
      queued_at = GetCurrentTimestamp();
      if (!is_near || !try_locks(relations, mode, attempts.queue_ms(longest_queue_ms))) let_go();
    });
    if (error == nullptr) break;
    if (error->sqlerrcode != ERRCODE_LOCK_NOT_AVAILABLE) ReThrowError(error);
    attempts.rest(relations.front(), queued_at);
  }
  MemoryContextSwitchTo(caller);
  MemoryContextDelete(scratch);
}

int64_t safe_queue_ms() { return std::max(DeadlockTimeout / 2, 1); }

// With their partitions and heirs. Whoever may reference a table can lock it by dropping the key.
std::span<Oid> relations_arg(FunctionCallInfo fcinfo, int n) {
  List* all = NIL;
  for (const Datum element : array_arg(fcinfo, n)) {
    const Oid relation = DatumGetObjectId(element);
    if (pg_class_aclcheck(relation, GetUserId(), ACL_REFERENCES) != ACLCHECK_OK &&
        pg_attribute_aclcheck_all(relation, GetUserId(), ACL_REFERENCES, ACLMASK_ANY) !=
            ACLCHECK_OK) {
      require_owner(relation);
    }
    all = list_concat(all, find_all_inheritors(relation, NoLock, nullptr));
  }
  return sorted_set(all);
}

}  // namespace

std::span<Oid> sorted_set(List* relations) {
  list_sort(relations, list_oid_cmp);
  list_deduplicate_oid(relations);
  const std::span set(static_cast<Oid*>(palloc(sizeof(Oid) * list_length(relations))),
                      list_length(relations));
  ListCell* cell = nullptr;
  foreach (cell, relations) set[foreach_current_index(cell)] = lfirst_oid(cell);
  return set;
}

Transactions find_holders(Oid relation, LOCKMODE conflicting_with) {
  LOCKTAG tag;
  SET_LOCKTAG_RELATION(tag, MyDatabaseId, relation);
  int count = 0;
  VirtualTransactionId* holders = GetLockConflicts(&tag, conflicting_with, &count);
  return {holders, static_cast<size_t>(count)};
}

bool is_autovacuum(VirtualTransactionId transaction) {
  const PGPROC* process = find_process(transaction);
  return process != nullptr && (process->statusFlags & PROC_IS_AUTOVACUUM) != 0;
}

void announce(VirtualTransactionId transaction, Oid relation) {
  const PGPROC* process = find_process(transaction);
  const char* who =
      process == nullptr
          ? "a prepared transaction"
          : psprintf("%sprocess %d", is_autovacuum(transaction) ? "autovacuum " : "", process->pid);
  ereport(NOTICE, errmsg("snowflake: waiting for %s, to go on with %s", who, name_of(relation)));
}

int64_t quiet_ms() { return LockTimeout > 0 ? std::min<int64_t>(LockTimeout, kQuietMs) : kQuietMs; }

int64_t brief_queue_ms() { return std::min(safe_queue_ms(), kLongestBriefQueueMs); }

bool try_locks(std::span<Oid> relations, LOCKMODE mode, int64_t queue_ms) {
  const TimestampTz start = GetCurrentTimestamp();
  return try_each(relations,
                  [&](Oid relation) { lock_within(relation, mode, queue_ms - ms_since(start)); });
}

void lock_briefly(std::span<Oid> relations, LOCKMODE mode) {
  lock_all(relations, mode, brief_queue_ms());
}

void let_go() {
  fail({ERRCODE_LOCK_NOT_AVAILABLE, "could not acquire the conversion's locks in time",
        "Try again."});
}

void require_patience(Oid relation, TimestampTz since) {
  if (LockTimeout > 0 && ms_since(since) >= LockTimeout) {
    fail({ERRCODE_LOCK_NOT_AVAILABLE,
          psprintf("could not lock %s within lock_timeout", name_of(relation)),
          "Try again, or raise lock_timeout."});
  }
}

// Where transactions lock in both orders, most rounds fail however long they queue. So most are
// short, and each doubling of the time is half as frequent.
int64_t Attempts::queue_ms(int64_t longest_ms) const {
  return std::min(kShortestQueueMs * (round & -round), longest_ms);
}

void Attempts::rest(Oid missed, TimestampTz queued_at) {
  require_patience(missed, start);
  if (ms_since(last_notice) >= 10 * kQuietMs) {
    ereport(NOTICE, errmsg("snowflake: waiting for a gap in the traffic on %s", name_of(missed)));
    last_notice = GetCurrentTimestamp();
  }
  ++round;
  pause_for(4 * std::max(ms_since(queued_at), kShortestQueueMs));
}

// LOCK TABLE refuses sequences and materialized views, and follows a view to all that it reads.
SQL_FUNCTION(snowflake_take_locks) {
  PreventCommandDuringRecovery("a conversion");
  const std::span relations = relations_arg(fcinfo, 0);
  lock_all(relations, AccessExclusiveLock, safe_queue_ms());
  lock_definitions(relations);
  PG_RETURN_VOID();
}

}  // namespace snowflake
