// What the conversion's helpers share.
#pragma once

#include "support/problem.h"

#include "support/server.h"

extern "C" {
#include "catalog/objectaddress.h"
#include "parser/parser.h"
#include "utils/resowner.h"
}

namespace snowflake {

inline char* name_of(Oid relation) {
  return DatumGetCString(DirectFunctionCall1(regclassout, ObjectIdGetDatum(relation)));
}

inline void require_owner(Oid relation) {
  if (!object_ownercheck(RelationRelationId, relation, GetUserId())) {
    aclcheck_error(ACLCHECK_NOT_OWNER, get_relkind_objtype(get_rel_relkind(relation)),
                   get_rel_name(relation));
  }
}

// In a longer transaction a step would keep its locks, or plan from a catalog that is out of date.
inline void require_own_transaction() {
  if (IsTransactionBlock() || IsSubTransaction()) {
    fail({ERRCODE_ACTIVE_SQL_TRANSACTION,
          "a step of an online conversion cannot run inside a transaction block",
          "Run each statement on its own, as psql's \\gexec does."});
  }
  if (IsolationUsesXactSnapshot()) {
    fail({ERRCODE_INVALID_TRANSACTION_STATE,
          "a step of an online conversion needs the isolation level READ COMMITTED",
          "Run SET default_transaction_isolation = 'read committed' first."});
  }
}

inline int64_t ms_since(TimestampTz start) { return (GetCurrentTimestamp() - start) / 1000; }

inline void pause_for(int64_t duration_ms) {
  (void)WaitLatch(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH, duration_ms,
                  WAIT_EVENT_PG_SLEEP);
  ResetLatch(MyLatch);
  CHECK_FOR_INTERRUPTS();
}

// Until the GUC nest level ends.
inline void set_for_now(const char* name, const char* value) {
  (void)set_config_option(name, value, PGC_USERSET, PGC_S_SESSION, GUC_ACTION_SAVE, true, 0, false);
}

// Runs the action in a subtransaction, and returns its error or null. The locks that it took stay
// only if it succeeds and is to be kept.
ErrorData* try_out(bool is_kept, auto action) {
  MemoryContext context = CurrentMemoryContext;
  ResourceOwner owner = CurrentResourceOwner;
  ErrorData* volatile error = nullptr;
  BeginInternalSubTransaction(nullptr);
  PG_TRY();
  { action(); }
  PG_CATCH();
  {
    MemoryContextSwitchTo(context);
    error = CopyErrorData();
    FlushErrorState();
  }
  PG_END_TRY();
  if (is_kept && error == nullptr) {
    ReleaseCurrentSubTransaction();
  } else {
    RollbackAndReleaseCurrentSubTransaction();
  }
  MemoryContextSwitchTo(context);
  CurrentResourceOwner = owner;
  return error;
}

// None of them is NULL.
inline std::span<Datum> array_arg(FunctionCallInfo fcinfo, int n) {
  ArrayType* array = PG_GETARG_ARRAYTYPE_P(n);
  int16 length = 0;
  bool by_value = false;
  char alignment = 0;
  get_typlenbyvalalign(ARR_ELEMTYPE(array), &length, &by_value, &alignment);
  Datum* elements = nullptr;
  int count = 0;
  deconstruct_array(array, ARR_ELEMTYPE(array), length, by_value, alignment, &elements, nullptr,
                    &count);
  return {elements, static_cast<size_t>(count)};
}

inline RawStmt* parse_statement(const char* text) {
  List* statements = raw_parser(text, RAW_PARSE_DEFAULT);
  if (list_length(statements) != 1) elog(ERROR, "expected one statement: %s", text);
  return linitial_node(RawStmt, statements);
}

}  // namespace snowflake
