// Some releases, 14.23 among them, prune a default partition that has matching rows when they meet
// `id IS NOT NULL AND (bounds OR bounds)`. That test may come from a view, or from the planner
// itself for min(id) and max(id), so we do not look for it.
#include "ids/planner/id_times.h"

namespace snowflake {

bool has_default_partition(const RangeTblEntry& from) {
  check_stack_depth();
  ListCell* cell = nullptr;
  if (from.rtekind == RTE_RELATION && from.relkind == RELKIND_PARTITIONED_TABLE) {
    List* tables = find_all_inheritors(from.relid, NoLock, nullptr);
    foreach (cell, tables) {
      if (get_default_partition_oid(lfirst_oid(cell)) != InvalidOid) return true;
    }
  } else if (from.rtekind == RTE_SUBQUERY && from.subquery != nullptr) {
    foreach (cell, from.subquery->rtable) {
      if (has_default_partition(*lfirst_node(RangeTblEntry, cell))) return true;
    }
  }
  return false;
}

}  // namespace snowflake
