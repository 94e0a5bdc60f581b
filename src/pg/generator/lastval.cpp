#include "pg/generator/lastval.h"

#include "pg/support/problem.h"

namespace snowflake {
namespace {

ProcessUtility_hook_type next_hook;

void run_utility(PlannedStmt* statement, const char* text, bool is_read_only,
                 ProcessUtilityContext context, ParamListInfo parameters,
                 QueryEnvironment* environment, DestReceiver* receiver, QueryCompletion* result) {
  Node* command = statement->utilityStmt;
  const bool discards =
      IsA(command, DiscardStmt) && (castNode(DiscardStmt, command)->target == DISCARD_ALL ||
                                    castNode(DiscardStmt, command)->target == DISCARD_SEQUENCES);
  next_hook(statement, text, is_read_only, context, parameters, environment, receiver, result);
  if (discards) last_id = kNoId;
}

}  // namespace

void install_discard_hook() {
  next_hook = ProcessUtility_hook != nullptr ? ProcessUtility_hook : standard_ProcessUtility;
  ProcessUtility_hook = run_utility;
}

SQL_FUNCTION(snowflake_lastval) {
  if (last_id == kNoId) {
    fail({ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE, "this connection has not made an ID yet",
          "Call snowflake_nextval() first, or use INSERT ... RETURNING."});
  }
  PG_RETURN_INT64(last_id);
}

}  // namespace snowflake
