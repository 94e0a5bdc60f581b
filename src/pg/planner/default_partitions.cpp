// Some releases, 14.23 among them, prune a default partition that has matching rows when they meet
// `id IS NOT NULL AND (bounds OR bounds)`. The planner adds that test itself for min(id) and
// max(id).
#include "pg/planner/id_times.h"

namespace snowflake {
namespace {

bool has_not_null_test(Node* node, void* relation) {
  if (node == nullptr) return false;
  const auto* test = NODE_AS(NullTest, node);
  if (test != nullptr && test->nulltesttype == IS_NOT_NULL &&
      is_column(test->arg, *static_cast<Index*>(relation)) &&
      getBaseType(exprType(as_node(test->arg))) == INT8OID) {
    return true;
  }
  return expression_tree_walker(node, as_walker(has_not_null_test), relation);
}

}  // namespace

bool may_lose_default_partition(PlannerInfo* root, Index relation) {
  const RangeTblEntry* from = planner_rt_fetch(relation, root);
  return from->inh && (has_not_null_test(as_node(root->parse->jointree), &relation) ||
                       has_not_null_test(as_node(from->securityQuals), &relation));
}

}  // namespace snowflake
