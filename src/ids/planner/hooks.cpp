// Finds the conditions that choose a table's rows. The server asks us about each table after it has
// flattened views and folded constants, and before it hands out the conditions. No earlier hook
// would do: in a connection's first query, it is the folding that loads the library.
//
// So this needs query_planner to call add_base_rels_to_query before deconstruct_jointree.
// time_differential.pl compares the rows of random queries with and without the rewrite.
#include "ids/planner/hooks.h"

#include "ids/planner/time_bounds.h"

namespace snowflake {
namespace {

bool rewrites_time_queries = true;
decltype(relation_hook) next_hook = nullptr;

void rewrite(const Scope& scope, Node*& conditions) {
  if (!bms_is_member(static_cast<int>(scope.relation), scope.in_view)) return;
  conditions = as_node(with_id_bounds(scope, reinterpret_cast<List*>(conditions)));
}

// Returns the relations under this part of FROM that none of its joins pads with NULLs.
Relids rewrite_joins(PlannerInfo* root, Index relation, Node* node) {
  if (const auto* leaf = NODE_AS(RangeTblRef, node)) return bms_make_singleton(leaf->rtindex);
  check_stack_depth();
  if (auto* from = NODE_AS(FromExpr, node)) {
    Relids all = nullptr;
    ListCell* cell = nullptr;
    foreach (cell, from->fromlist) {
      all = bms_join(all, rewrite_joins(root, relation, static_cast<Node*>(lfirst(cell))));
    }
    rewrite({root, relation, all}, from->quals);
    return all;
  }
  auto* join = castNode(JoinExpr, node);
  Relids left = rewrite_joins(root, relation, join->larg);
  Relids right = rewrite_joins(root, relation, join->rarg);
  switch (join->jointype) {
    case JOIN_INNER:
    case JOIN_SEMI:
      left = bms_join(left, right);
      rewrite({root, relation, left}, join->quals);
      return left;
    case JOIN_LEFT:  // by now, every RIGHT JOIN is one too
    case JOIN_ANTI:
      rewrite({root, relation, right}, join->quals);
      return left;
    default:
      return nullptr;
  }
}

// Each list keeps its level, and the server judges the new conditions leakproof or not by itself.
void rewrite_policies(PlannerInfo* root, Index relation) {
  ListCell* cell = nullptr;
  foreach (cell, planner_rt_fetch(relation, root)->securityQuals) {
    lfirst(cell) = with_id_bounds({root, relation, nullptr}, static_cast<List*>(lfirst(cell)));
  }
}

// We are not asked about a UNION ALL, only about its tables, just before each gets a copy of its
// conditions.
void rewrite_union(PlannerInfo* root, RelOptInfo& whole) {
  List* restrictions = NIL;
  ListCell* cell = nullptr;
  foreach (cell, whole.baserestrictinfo) {
    auto* old = lfirst_node(RestrictInfo, cell);
    List* condition = list_of({old->clause});
    List* bounds = with_id_bounds({root, whole.relid, nullptr}, condition);
    if (bounds == condition) {
      restrictions = lappend(restrictions, old);
      continue;
    }
    ListCell* bound = nullptr;
    foreach (bound, bounds) {
      RestrictInfo* restriction = make_simple_restrictinfo(root, static_cast<Expr*>(lfirst(bound)));
      restriction->is_pushed_down = old->is_pushed_down;
      restriction->security_level = old->security_level;
      restrictions = lappend(restrictions, restriction);
    }
  }
  whole.baserestrictinfo = restrictions;
}

void on_relation(RELATION_HOOK_PARAMETERS) {
  if (next_hook != nullptr) next_hook(RELATION_HOOK_ARGUMENTS);
  if (!may_ask_for_time(root) || !rewrites_time_queries || relation->rtekind != RTE_RELATION)
    return;
  if (relation->reloptkind == RELOPT_BASEREL) {
    rewrite_joins(root, relation->relid, as_node(root->parse->jointree));
  } else {
    const Index parent = root->append_rel_array[relation->relid]->parent_relid;
    RelOptInfo& whole = *root->simple_rel_array[parent];
    if (whole.rtekind == RTE_SUBQUERY) rewrite_union(root, whole);
  }
  rewrite_policies(root, relation->relid);
}

}  // namespace

void install_planner_hooks() {
  DefineCustomBoolVariable(
      "snowflake.rewrite_time_queries", "Turns comparisons of an ID's time into bounds on the ID.",
      nullptr, &rewrites_time_queries, true, PGC_USERSET, GUC_EXPLAIN, nullptr, nullptr, nullptr);
  next_hook = relation_hook;
  relation_hook = on_relation;
}

}  // namespace snowflake
