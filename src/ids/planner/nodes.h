// The server's planner headers, and calls that the planner makes in a query's stead.
#pragma once

#include "support/rights.h"

extern "C" {
#include "access/stratnum.h"
#include "catalog/index.h"
#include "catalog/objectaccess.h"
#include "catalog/partition.h"
#include "catalog/pg_depend.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_language.h"
#include "catalog/pg_opfamily.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "nodes/supportnodes.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/plancat.h"
#include "optimizer/planmain.h"
#include "optimizer/restrictinfo.h"
#include "parser/parsetree.h"
#include "utils/typcache.h"
}

namespace snowflake {

template <typename Type>
Type* if_tagged(void* node, NodeTag tag) {
  return node != nullptr && nodeTag(node) == tag ? static_cast<Type*>(node) : nullptr;
}

// The node as that type, or null if it is something else.
#define NODE_AS(Type, node) if_tagged<Type>(node, T_##Type)

template <typename Type>
Node* as_node(Type* node) {
  return reinterpret_cast<Node*>(node);
}

template <typename Type>
Expr* as_expr(Type* node) {
  return reinterpret_cast<Expr*>(node);
}

// The server's list_make macros are not C++.
inline List* list_of(std::initializer_list<void*> nodes) {
  List* list = NIL;
  for (void* node : nodes) list = lappend(list, node);
  return list;
}

// One of our C functions, in the schema of another. InvalidOid if it is gone. Only a superuser
// can create a C function, so one that a role has planted under the name is never found.
inline Oid find_function(Oid sibling, const char* name, std::span<const Oid> argument_types) {
  oidvector* types = buildoidvector(argument_types.data(), static_cast<int>(argument_types.size()));
  HeapTuple row = SearchSysCache3(PROCNAMEARGSNSP, CStringGetDatum(name), PointerGetDatum(types),
                                  ObjectIdGetDatum(get_func_namespace(sibling)));
  if (row == nullptr) return InvalidOid;
  const auto* function = reinterpret_cast<Form_pg_proc>(GETSTRUCT(row));
  const Oid found = function->prolang == ClanguageId ? function->oid : InvalidOid;
  ReleaseSysCache(row);
  return found;
}

inline Expr* make_call(Oid function, Oid result_type, List* arguments) {
  return as_expr(
      makeFuncExpr(function, result_type, arguments, InvalidOid, InvalidOid, COERCE_EXPLICIT_CALL));
}

// With a bigint on each side.
inline OpExpr* make_comparison(StrategyNumber strategy, Expr* left, Expr* right) {
  const Oid comparison =
      get_opfamily_member(INTEGER_BTREE_FAM_OID, INT8OID, INT8OID, static_cast<int16>(strategy));
  auto* clause = reinterpret_cast<OpExpr*>(
      make_opclause(comparison, BOOLOID, false, left, right, InvalidOid, InvalidOid));
  set_opfuncid(clause);
  return clause;
}

inline Expr* make_int64(Oid type, int64_t value) {
  return as_expr(
      makeConst(type, -1, InvalidOid, sizeof value, Int64GetDatum(value), false, FLOAT8PASSBYVAL));
}

}  // namespace snowflake
