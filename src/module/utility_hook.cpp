#include "module/utility_hook.h"

#include "generator/catalog/records.h"
#include "generator/lastval.h"

namespace snowflake {
namespace {

ProcessUtility_hook_type next_hook;

bool discards_sequences(Node* command) {
  return IsA(command, DiscardStmt) && (castNode(DiscardStmt, command)->target == DISCARD_ALL ||
                                       castNode(DiscardStmt, command)->target == DISCARD_SEQUENCES);
}

void run_utility(PlannedStmt* statement, const char* text, bool is_read_only,
                 ProcessUtilityContext context, ParamListInfo parameters,
                 QueryEnvironment* environment, DestReceiver* receiver, QueryCompletion* result) {
  if (ties_record_to_extension(statement->utilityStmt)) return;
  const bool forgets_last_id = discards_sequences(statement->utilityStmt);
  next_hook(statement, text, is_read_only, context, parameters, environment, receiver, result);
  if (forgets_last_id) last_id = kNoId;
}

}  // namespace

void install_utility_hook() {
  next_hook = ProcessUtility_hook != nullptr ? ProcessUtility_hook : standard_ProcessUtility;
  ProcessUtility_hook = run_utility;
}

}  // namespace snowflake
