#include "ids/planner/time_bounds.h"

namespace snowflake {
namespace {

// One end of a range of time.
struct End {
  Expr* time = nullptr;  // null if the range is open there
  bool is_inclusive = true;
};

struct TimeRange {
  IdTime of;
  End since;
  End until;
  bool keeps_condition = false;
};

// The database's layout is left for the executor to look up, so a kept plan outlives a change.
class BoundMaker {
 public:
  BoundMaker(PlannerInfo* root, const IdTime& of) : root_(root), of_(of) { use(of.function); }

  Expr* lower(End since) {
    if (since.time == nullptr) since.time = make_int64(TIMESTAMPTZOID, DT_NOBEGIN);
    return bound(BTGreaterEqualStrategyNumber, id_at("snowflake_min_id", since));
  }

  Expr* upper(End until) {
    if (until.time == nullptr) until.time = make_int64(TIMESTAMPTZOID, DT_NOEND);
    return bound(BTLessEqualStrategyNumber, id_at("snowflake_max_id", until));
  }

  // If not, the bounds must be thrown away.
  bool is_allowed() const { return is_allowed_; }

 private:
  // The rewrite neither lends a role a function, nor asks it for one that it may not call.
  void use(Oid function) {
    if (function == InvalidOid) {
      is_allowed_ = false;
      return;
    }
    record_plan_function_dependency(root_, function);
    if (may_execute(function, ACL_ID_PUBLIC)) return;
    root_->glob->dependsOnRole = true;
    if (!may_execute(function, GetUserId())) is_allowed_ = false;
  }

  Expr* call(const char* name, Oid result_type, List* arguments) {
    std::array<Oid, 3> types{};
    const size_t count = list_length(arguments);
    for (size_t n = 0; n < count; ++n) {
      types[n] = exprType(static_cast<Node*>(list_nth(arguments, static_cast<int>(n))));
    }
    const Oid function = find_function(of_.function, name, {types.data(), count});
    use(function);
    return make_call(function, result_type, arguments);
  }

  Expr* id_at(const char* name, const End& end) {
    Expr* time = exprType(as_node(end.time)) == TIMESTAMPTZOID
                     ? end.time
                     : call("snowflake_instant", TIMESTAMPTZOID, list_of({end.time}));
    List* arguments = list_of({time, makeBoolConst(end.is_inclusive, false)});
    Expr* id =
        call(name, INT8OID, of_.layout != nullptr ? lappend(arguments, of_.layout) : arguments);
    return is_allowed_ ? as_expr(eval_const_expressions(root_, as_node(id))) : id;
  }

  Expr* bound(StrategyNumber strategy, Expr* id) const {
    return as_expr(make_comparison(strategy, static_cast<Expr*>(copyObjectImpl(of_.id)), id));
  }

  PlannerInfo* root_;
  IdTime of_;
  bool is_allowed_ = true;
};

// Whether the time is known before the relation is scanned.
bool is_fixed(const Scope& scope, Expr* time) {
  return !bms_is_member(static_cast<int>(scope.relation), pull_varnos(scope.root, as_node(time))) &&
         !contain_volatile_functions(as_node(time));
}

// A call that is still here is one that the server would not inline.
std::optional<TimeRange> read_between(const Scope& scope, Expr* condition) {
  const auto of = time_between(scope, condition);
  if (!of) return std::nullopt;
  const List* arguments = reinterpret_cast<FuncExpr*>(condition)->args;
  const TimeRange range{*of,
                        {static_cast<Expr*>(lsecond(arguments)), true},
                        {static_cast<Expr*>(lthird(arguments)), false}};
  if (!is_fixed(scope, range.since.time) || !is_fixed(scope, range.until.time)) return std::nullopt;
  return range;
}

std::optional<TimeRange> read_comparison(const Scope& scope, const OpExpr& comparison) {
  if (list_length(comparison.args) != 2) return std::nullopt;
  auto* left = static_cast<Expr*>(linitial(comparison.args));
  auto* right = static_cast<Expr*>(lsecond(comparison.args));
  auto of = time_of_id(scope, left);
  const bool is_reversed = !of;
  if (is_reversed) of = time_of_id(scope, right);
  if (!of) return std::nullopt;

  Expr* time = is_reversed ? left : right;
  const Oid family = lookup_type_cache(TIMESTAMPTZOID, TYPECACHE_BTREE_OPFAMILY)->btree_opf;
  int strategy = get_op_opfamily_strategy(comparison.opno, family);
  if (strategy == InvalidStrategy || !is_fixed(scope, time)) return std::nullopt;
  if (is_reversed) strategy = BTMaxStrategyNumber + 1 - strategy;

  // What the user has built for this very expression serves as it did.
  if (NODE_AS(Const, of->layout) != nullptr &&
      is_keyed_by(scope.root, scope.relation, of->function)) {
    return std::nullopt;
  }
  // A join may do better with the comparison itself: by hashing, or by the other side's index.
  const bool is_join = contain_var_clause(as_node(time));
  const bool has_subquery = contain_subplans(as_node(time));
  if (strategy == BTEqualStrategyNumber && (is_join || has_subquery)) {
    return TimeRange{*of, {}, {}, true};
  }

  const End end{time, strategy != BTLessStrategyNumber && strategy != BTGreaterStrategyNumber};
  return TimeRange{*of, strategy >= BTEqualStrategyNumber ? end : End{},
                   strategy <= BTEqualStrategyNumber ? end : End{}, is_join && !has_subquery};
}

std::optional<TimeRange> read_range(const Scope& scope, Expr* condition) {
  const auto* comparison = NODE_AS(OpExpr, condition);
  return comparison != nullptr ? read_comparison(scope, *comparison)
                               : read_between(scope, condition);
}

class Conjunction {
 public:
  List* conditions = NIL;

  bool add_bounds(PlannerInfo* root, const TimeRange& range, Expr* condition) {
    BoundMaker make{root, range.of};
    Expr* lower = range.since.time != nullptr ? make.lower(range.since) : nullptr;
    Expr* upper = range.until.time != nullptr ? make.upper(range.until) : nullptr;
    if (!make.is_allowed()) return false;
    if (range.keeps_condition) conditions = lappend(conditions, condition);
    if (lower != nullptr) conditions = lappend(conditions, lower);
    if (upper != nullptr) conditions = lappend(conditions, upper);
    Column& column = find(range.of);
    // A condition that stays may be tested before its bounds, so they keep nothing from it.
    if (range.keeps_condition) return true;
    column.has_lower = column.has_lower || lower != nullptr;
    column.has_upper = column.has_upper || upper != nullptr;
    return true;
  }

  // The ends of the layout keep out the IDs that have no time. Any bound on that side does too.
  bool add_layout_ends(PlannerInfo* root) {
    ListCell* cell = nullptr;
    foreach (cell, columns_) {
      const auto& column = *static_cast<Column*>(lfirst(cell));
      BoundMaker make{root, column.of};
      if (!column.has_lower) conditions = lappend(conditions, make.lower({}));
      if (!column.has_upper) conditions = lappend(conditions, make.upper({}));
      if (!make.is_allowed()) return false;
    }
    return true;
  }

 private:
  struct Column {
    IdTime of;
    bool has_lower;
    bool has_upper;
  };

  Column& find(const IdTime& of) {
    ListCell* cell = nullptr;
    foreach (cell, columns_) {
      auto& column = *static_cast<Column*>(lfirst(cell));
      if (equal(column.of.id, of.id) && equal(column.of.layout, of.layout)) return column;
    }
    auto* column = static_cast<Column*>(palloc(sizeof(Column)));
    *column = {of, false, false};
    columns_ = lappend(columns_, column);
    return *column;
  }

  List* columns_ = NIL;
};

// Only through AND and OR, which cannot turn the difference between false and NULL into a row.
// The planner has already moved each NOT of a comparison into its operator.
Expr* with_bounds_in_arms(const Scope& scope, BoolExpr* disjunction) {
  check_stack_depth();
  List* arms = NIL;
  bool has_changed = false;
  ListCell* cell = nullptr;
  foreach (cell, disjunction->args) {
    List* arm = make_ands_implicit(static_cast<Expr*>(lfirst(cell)));
    List* bounded = with_id_bounds(scope, arm);
    has_changed = has_changed || bounded != arm;
    arms = lappend(arms, make_ands_explicit(bounded));
  }
  const bool is_taken =
      has_changed && !has_default_partition(*planner_rt_fetch(scope.relation, scope.root));
  return is_taken ? make_orclause(arms) : as_expr(disjunction);
}

}  // namespace

List* with_id_bounds(const Scope& scope, List* conditions) {
  Conjunction result;
  bool has_changed = false;
  ListCell* cell = nullptr;
  foreach (cell, conditions) {
    auto* condition = static_cast<Expr*>(lfirst(cell));
    const auto range = read_range(scope, condition);
    if (range && result.add_bounds(scope.root, *range, condition)) {
      has_changed = true;
      continue;
    }
    if (is_orclause(condition)) {
      condition = with_bounds_in_arms(scope, reinterpret_cast<BoolExpr*>(condition));
      has_changed = has_changed || condition != lfirst(cell);
    }
    result.conditions = lappend(result.conditions, condition);
  }
  return has_changed && result.add_layout_ends(scope.root) ? result.conditions : conditions;
}

}  // namespace snowflake
