// What a default calls, and with which constants. None of it is run, and no table is locked.
#include "generator/catalog/catalog.h"
#include "support/commands.h"
#include "support/values.h"

extern "C" {
#include "access/transam.h"
#include "catalog/pg_attrdef.h"
#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
}

namespace snowflake {
namespace {

// From the catalog, so that it waits for no lock on the table.
Node* find_default(Oid table, int16 number) {
  std::array<ScanKeyData, 2> keys{};
  ScanKeyInit(keys.data(), Anum_pg_attrdef_adrelid, BTEqualStrategyNumber, F_OIDEQ,
              ObjectIdGetDatum(table));
  ScanKeyInit(&keys[1], Anum_pg_attrdef_adnum, BTEqualStrategyNumber, F_INT2EQ,
              Int16GetDatum(number));
  Relation catalog = table_open(AttrDefaultRelationId, AccessShareLock);
  SysScanDesc scan = systable_beginscan(catalog, AttrDefaultIndexId, true, nullptr, 2, keys.data());
  Node* expression = nullptr;
  if (HeapTuple row = systable_getnext(scan)) {
    bool is_null = false;
    const Datum tree = heap_getattr(row, Anum_pg_attrdef_adbin, catalog->rd_att, &is_null);
    expression = static_cast<Node*>(stringToNode(TextDatumGetCString(tree)));
  }
  systable_endscan(scan);
  table_close(catalog, AccessShareLock);
  return expression;
}

// Empty unless it is an integer constant, perhaps with casts to other integers.
std::optional<int64_t> integer_of(Node* node) {
  if (IsA(node, NamedArgExpr)) node = reinterpret_cast<Node*>(castNode(NamedArgExpr, node)->arg);
  while (IsA(node, FuncExpr)) {
    const Oid cast = castNode(FuncExpr, node)->funcid;
    if (cast != F_INT8_INT4 && cast != F_INT8_INT2 && cast != F_INT2_INT4) return std::nullopt;
    node = static_cast<Node*>(linitial(castNode(FuncExpr, node)->args));
  }
  if (!IsA(node, Const) || castNode(Const, node)->constisnull) return std::nullopt;
  const Datum value = castNode(Const, node)->constvalue;
  if (exprType(node) == INT2OID) return DatumGetInt16(value);
  return exprType(node) == INT4OID ? DatumGetInt32(value) : DatumGetInt64(value);
}

// Null if the call has no bigint argument.
Node* shard_argument(const FuncExpr* call) {
  ListCell* cell = nullptr;
  foreach (cell, call->args) {
    auto* argument = static_cast<Node*>(lfirst(cell));
    if (exprType(argument) == INT8OID) return argument;
  }
  return nullptr;
}

// The server's own functions, such as casts, may stand around the call.
std::optional<int64_t> shard_in(Node* node) {
  while (node != nullptr && IsA(node, FuncExpr)) {
    const auto* call = castNode(FuncExpr, node);
    if (call->funcid >= FirstNormalObjectId) {
      Node* shard = shard_argument(call);
      return shard == nullptr ? std::nullopt : integer_of(shard);
    }
    node = shard_argument(call);
  }
  return std::nullopt;
}

struct LayoutSearch {
  Oid type;
  const Const* found;
};

bool find_layout(Node* node, void* context) {
  auto* search = static_cast<LayoutSearch*>(context);
  if (node == nullptr) return false;
  if (!IsA(node, Const)) {
    // Before version 16 the walker is declared without its parameters.
    const auto untyped = reinterpret_cast<void (*)()>(find_layout);
    return expression_tree_walker(node, reinterpret_cast<bool (*)()>(untyped), context);
  }
  const auto* value = castNode(Const, node);
  if (value->consttype == search->type && !value->constisnull) search->found = value;
  return search->found != nullptr;
}

std::optional<Datum> layout_in(Node* node) {
  LayoutSearch search{
      GetSysCacheOid2(TYPENAMENSP, Anum_pg_type_oid, CStringGetDatum("snowflake_layout"),
                      ObjectIdGetDatum(unchecked_catalog().schema)),
      nullptr};
  if (!find_layout(node, &search)) return std::nullopt;
  return CStringGetTextDatum(
      show_layout(*reinterpret_cast<const Layout*>(DatumGetPointer(search.found->constvalue))));
}

}  // namespace

SQL_FUNCTION(convert_default_call) {
  Node* expression = strip_implicit_coercions(find_default(PG_GETARG_OID(0), PG_GETARG_INT16(1)));
  if (expression == nullptr || !IsA(expression, FuncExpr)) PG_RETURN_NULL();
  const auto* call = castNode(FuncExpr, expression);
  std::optional<Datum> shard;
  if (Node* argument = shard_argument(call))
    shard = Int64GetDatum(integer_of(argument).value_or(-1));
  return make_row(fcinfo, {ObjectIdGetDatum(call->funcid), shard});
}

SQL_FUNCTION(snowflake_default_constants) {
  auto* expression = static_cast<Node*>(stringToNode(show(text_arg(fcinfo, 0))));
  if (expression == nullptr) PG_RETURN_NULL();
  const auto shard = shard_in(expression);
  return make_row(
      fcinfo, {BoolGetDatum(IsA(expression, FuncExpr)),
               shard ? std::optional{Int64GetDatum(*shard)} : std::nullopt, layout_in(expression)});
}

}  // namespace snowflake
