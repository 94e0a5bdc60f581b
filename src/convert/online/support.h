// The server's headers that the online conversion needs, and where its versions differ in them.
#pragma once

#include "support/commands.h"
#include "support/values.h"

extern "C" {
#include "access/heapam.h"
#include "access/reloptions.h"
#include "access/tableam.h"
#include "access/toast_internals.h"
#include "catalog/catalog.h"
#include "catalog/heap.h"
#include "catalog/index.h"
#include "catalog/indexing.h"
#include "catalog/pg_am.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_trigger.h"
#include "catalog/toasting.h"
#include "commands/defrem.h"
#include "commands/tablecmds.h"
#include "commands/tablespace.h"
#include "commands/trigger.h"
#include "nodes/makefuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parse_collate.h"
#include "parser/parse_expr.h"
#include "parser/parse_func.h"
#include "parser/parse_relation.h"
#include "parser/parse_utilcmd.h"
#include "storage/bufmgr.h"
#include "utils/rel.h"
#include "utils/ruleutils.h"
}

#if PG_VERSION_NUM < 160000
#define RelationAssumeNewRelfilelocator RelationAssumeNewRelfilenode
#define RelationSetNewRelfilenumber RelationSetNewRelfilenode
#define rd_firstRelfilelocatorSubid rd_firstRelfilenodeSubid
#define rd_newRelfilelocatorSubid rd_newRelfilenodeSubid
#endif

namespace snowflake {

inline void define_index(Oid table, IndexStmt* index) {
#if PG_VERSION_NUM < 160000
  DefineIndex(table, index, InvalidOid, InvalidOid, InvalidOid, false, false, false, false, true);
#elif PG_VERSION_NUM < 190000
  DefineIndex(table, index, InvalidOid, InvalidOid, InvalidOid, -1, false, false, false, false,
              true);
#else
  DefineIndex(nullptr, table, index, InvalidOid, InvalidOid, InvalidOid, -1, false, false, false,
              false, true);
#endif
  CommandCounterIncrement();
}

// A dead row in a copy does not lead to its successor. So it is marked as one that went to another
// partition: whoever would follow it fails with 40001, and does not take the row for deleted.
inline void delete_as_moved(Relation table, ItemPointer row) {
  TM_FailureData failure;
  const CommandId command = GetCurrentCommandId(true);
#if PG_VERSION_NUM < 190000
  const TM_Result result =
      table_tuple_delete(table, row, command, SnapshotAny, InvalidSnapshot, true, &failure, true);
#else
  const TM_Result result = table_tuple_delete(table, row, command, TABLE_DELETE_CHANGING_PARTITION,
                                              SnapshotAny, InvalidSnapshot, true, &failure);
#endif
  if (result != TM_Ok) elog(ERROR, "could not delete a row of a copy: %d", result);
}

inline constexpr const char* kResumeHint =
    "Nothing is lost. Run the statements that snowflake_convert_online() returns now.";

[[noreturn]] inline void refuse(Oid table, const char* why) {
  fail({ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
        psprintf("cannot continue converting %s: %s", name_of(table), why), kResumeHint});
}

// Zeroed, in the current memory context.
template <typename T>
std::span<T> make_array(size_t count) {
  return {static_cast<T*>(palloc0(sizeof(T) * count)), count};
}

// One of a procedure's transactions. What the action allocates goes with it.
void transaction(auto action) {
  MemoryContext lasting = MemoryContextSwitchTo(CurTransactionContext);
  PushActiveSnapshot(GetTransactionSnapshot());
  action();
  PopActiveSnapshot();
  MemoryContextSwitchTo(lasting);
  SPI_commit();
  SPI_start_transaction();
}

// As in DefineIndex(), the code in a table's indexes and checks does not get the caller's rights.
void as_owner(Relation table, auto action) {
  Oid caller = InvalidOid;
  int security = 0;
  GetUserIdAndSecContext(&caller, &security);
  SetUserIdAndSecContext(table->rd_rel->relowner, security | SECURITY_RESTRICTED_OPERATION);
  const int settings_level = NewGUCNestLevel();
  action();
  AtEOXact_GUC(false, settings_level);
  SetUserIdAndSecContext(caller, security);
}

}  // namespace snowflake
