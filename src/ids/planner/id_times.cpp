#include "ids/planner/id_times.h"

namespace snowflake {

Oid time_support = InvalidOid;

namespace {

constexpr AttrNumber kCreatedAt = 1;  // among the columns of snowflake_decode

bool is_column(Expr* expression, Index relation) {
  if (const auto* domain = NODE_AS(RelabelType, expression)) expression = domain->arg;
  const auto* column = NODE_AS(Var, expression);
  return column != nullptr && static_cast<Index>(column->varno) == relation;
}

// The functions that have our support function differ in their result type. Each takes the ID
// first, and may take a layout last.
std::optional<IdTime> read_call(Index relation, Expr* expression, Oid result_type) {
  const auto* call = NODE_AS(FuncExpr, expression);
  if (call == nullptr || call->funcresulttype != result_type ||
      get_func_support(call->funcid) != time_support) {
    return std::nullopt;
  }
  const bool has_layout = list_length(call->args) > (result_type == BOOLOID ? 3 : 1);
  const IdTime time{call->funcid, static_cast<Expr*>(linitial(call->args)),
                    has_layout ? static_cast<Expr*>(llast(call->args)) : nullptr};
  // The layout goes into two bounds, and must be the same in both and for every row.
  Node* layout = as_node(time.layout);
  if (!is_column(time.id, relation) || contain_var_clause(layout) || contain_subplans(layout) ||
      contain_volatile_functions(layout)) {
    return std::nullopt;
  }
  return time;
}

std::optional<IdTime> read_expression(Index relation, Expr* expression) {
  const auto* field = NODE_AS(FieldSelect, expression);
  if (field == nullptr) return read_call(relation, expression, TIMESTAMPTZOID);
  if (field->fieldnum != kCreatedAt) return std::nullopt;
  return read_call(relation, field->arg, RECORDOID);
}

std::optional<IdTime> read_function_in_from(const Scope& scope, const Var& column) {
  const RangeTblEntry* from = planner_rt_fetch(column.varno, scope.root);
  // ROWS FROM pads the shorter function with NULLs.
  if (from->rtekind != RTE_FUNCTION || list_length(from->functions) != 1 ||
      column.varattno != kCreatedAt ||
      !bms_is_member(static_cast<int>(column.varno), scope.in_view)) {
    return std::nullopt;
  }
  Node* call = linitial_node(RangeTblFunction, from->functions)->funcexpr;
  return read_call(scope.relation, as_expr(call), RECORDOID);
}

// The number of a branch's column, or 0.
AttrNumber find_column(const AppendRelInfo& branch, Expr* expression) {
  for (int n = 0; n < list_length(branch.translated_vars); ++n) {
    if (equal(list_nth(branch.translated_vars, n), expression))
      return static_cast<AttrNumber>(n + 1);
  }
  return 0;
}

std::optional<IdTime> read_union_column(const Scope& scope, const Var& column) {
  std::optional<IdTime> common;
  ListCell* cell = nullptr;
  foreach (cell, scope.root->append_rel_list) {
    const auto& branch = *lfirst_node(AppendRelInfo, cell);
    if (branch.parent_relid != scope.relation) continue;
    auto time =
        read_expression(branch.child_relid,
                        static_cast<Expr*>(list_nth(branch.translated_vars, column.varattno - 1)));
    const AttrNumber id = time ? find_column(branch, time->id) : AttrNumber{0};
    if (id == 0) return std::nullopt;
    time->id = as_expr(makeVar(column.varno, id, INT8OID, -1, InvalidOid, 0));
    if (common && !(common->function == time->function && equal(common->id, time->id) &&
                    equal(common->layout, time->layout))) {
      return std::nullopt;
    }
    common = time;
  }
  return common;
}

}  // namespace

std::optional<IdTime> time_of_id(const Scope& scope, Expr* expression) {
  const auto* column = NODE_AS(Var, expression);
  if (column == nullptr) return read_expression(scope.relation, expression);
  if (column->vartype != TIMESTAMPTZOID || column->varattno < 1) return std::nullopt;
  return is_column(expression, scope.relation) ? read_union_column(scope, *column)
                                               : read_function_in_from(scope, *column);
}

std::optional<IdTime> time_between(const Scope& scope, Expr* expression) {
  return read_call(scope.relation, expression, BOOLOID);
}

SQL_FUNCTION(snowflake_time_support) {
  time_support = fcinfo->flinfo->fn_oid;
  auto* node = reinterpret_cast<Node*>(PG_GETARG_POINTER(0));
  // The server would note this only after planning. Noted now, it marks the query for the hook.
  const auto* request = NODE_AS(SupportRequestSimplify, node);
  if (request != nullptr && request->root != nullptr && request->root->glob != nullptr) {
    record_plan_function_dependency(request->root, request->fcall->funcid);
  }
  PG_RETURN_POINTER(nullptr);
}

}  // namespace snowflake
