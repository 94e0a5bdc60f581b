// COPY inserts row by row if a default is volatile, since the default might read the table. Its
// test excuses nextval and identity columns. So where an expression is planned outside a query,
// as COPY's defaults are, a call of the generator becomes
//
//     NULLIF(COALESCE(snowflake_stable_twin(<generator>, arguments...), <identity's nextval>), -1)
//
// The twin calls the generator, but is declared STABLE. It answers -1 for NULL, so the second arm
// is never reached. That arm keeps the expression volatile to every test but COPY's.
//
// This leans on two things in the server. BeginCopyFrom plans a default with expression_planner,
// which calls our support function with no PlannerInfo. It then asks
// contain_volatile_functions_not_nextval, which passes over a NextValueExpr. If either changes,
// COPY goes row by row again, and sql/copy.sql fails. The IDs stay right.
#include "ids/planner/nodes.h"

namespace snowflake {
namespace {

constexpr int64_t kStandsForNull = -1;
// Before the generator's own come a token of the type internal, and the generator's OID.
constexpr int kTwinArguments = 2;

Expr* call_through_twin(Oid twin, const FuncExpr& call) {
  List* arguments = list_of(
      {makeConst(INTERNALOID, -1, InvalidOid, sizeof(Datum), 0, false, true),
       makeConst(OIDOID, -1, InvalidOid, sizeof(Oid), ObjectIdGetDatum(call.funcid), false, true)});

  NextValueExpr* unreached = makeNode(NextValueExpr);
  unreached->typeId = INT8OID;

  CoalesceExpr* id = makeNode(CoalesceExpr);
  id->coalescetype = INT8OID;
  id->args = list_of({make_call(twin, INT8OID, list_concat(arguments, call.args)), unreached});
  id->location = -1;

  NullIfExpr* id_or_null =
      make_comparison(BTEqualStrategyNumber, as_expr(id), make_int64(INT8OID, kStandsForNull));
  NodeSetTag(id_or_null, T_NullIfExpr);
  id_or_null->opresulttype = INT8OID;
  return as_expr(id_or_null);
}

// Mirrors ExecInitFunc for the generator. The right is checked again, because
// the server keeps some planned expressions across a change of role.
[[gnu::noinline]] FunctionCallInfo prepare_generator(FunctionCallInfo fcinfo) {
  // SQL can pass an internal only as NULL.
  if (PG_ARGISNULL(0)) {
    ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
            errmsg("snowflake_stable_twin() cannot be called from SQL"),
            errhint("Call snowflake_id()."));
  }
  const Oid generator = PG_GETARG_OID(1);
  if (!may_execute(generator, GetUserId())) {
    aclcheck_error(ACLCHECK_NO_PRIV, OBJECT_FUNCTION, get_func_name(generator));
  }
  InvokeFunctionExecuteHook(generator);

  MemoryContext caller = MemoryContextSwitchTo(fcinfo->flinfo->fn_mcxt);
  List* arguments =
      list_copy_tail(reinterpret_cast<FuncExpr*>(fcinfo->flinfo->fn_expr)->args, kTwinArguments);
  auto* function = static_cast<FmgrInfo*>(palloc(sizeof(FmgrInfo)));
  fmgr_info(generator, function);
  fmgr_info_set_expr(as_node(make_call(generator, INT8OID, arguments)), function);
  const auto count = static_cast<int16>(list_length(arguments));
  auto* call = static_cast<FunctionCallInfo>(palloc0(SizeForFunctionCallInfo(count)));
  InitFunctionCallInfoData(*call, function, count, InvalidOid, nullptr, nullptr);
  MemoryContextSwitchTo(caller);
  return call;
}

}  // namespace

// Fits any function that returns one ID and reads no table of the user's.
SQL_FUNCTION(snowflake_generator_support) {
  auto* node = reinterpret_cast<Node*>(PG_GETARG_POINTER(0));
  const auto* request = NODE_AS(SupportRequestSimplify, node);
  if (request == nullptr || request->root != nullptr) PG_RETURN_POINTER(nullptr);

  const FuncExpr& call = *request->fcall;
  const Oid twin =
      find_function(call.funcid, "snowflake_stable_twin", std::array<Oid, 2>{INTERNALOID, ANYOID});
  const bool is_allowed =
      twin != InvalidOid && may_execute(twin, GetUserId()) && may_execute(call.funcid, GetUserId());
  if (!is_allowed || contain_volatile_functions(as_node(call.args))) PG_RETURN_POINTER(nullptr);
  PG_RETURN_POINTER(call_through_twin(twin, call));
}

SQL_FUNCTION(snowflake_stable_twin) {
  void*& prepared = fcinfo->flinfo->fn_extra;
  if (prepared == nullptr) prepared = prepare_generator(fcinfo);
  auto* call = static_cast<FunctionCallInfo>(prepared);
  for (int n = 0; n < call->nargs; ++n) {
    call->args[n] = fcinfo->args[kTwinArguments + n];
    if (call->args[n].isnull && call->flinfo->fn_strict) PG_RETURN_INT64(kStandsForNull);
  }
  call->isnull = false;
  const Datum id = FunctionCallInvoke(call);
  return call->isnull ? Int64GetDatum(kStandsForNull) : id;
}

}  // namespace snowflake
