// Finds the definitions that will not work with wider columns, by parsing them as if the columns
// were wide already. That writes nothing, runs nothing and holds up nobody.
#include "support/commands.h"
#include "support/values.h"

extern "C" {
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "parser/analyze.h"
#include "parser/parse_expr.h"
#include "parser/parse_relation.h"
}

namespace snowflake {
namespace {

struct Column {
  Oid relation;
  int32 number;
};

struct NewType {
  Column column;
  Oid type;
};

void set_type(HTAB* types, Column column, Oid type) {
  static_cast<NewType*>(hash_search(types, &column, HASH_ENTER, nullptr))->type = type;
}

Node* resolve_as_widened(ParseState* parser, ColumnRef* reference) {
  parser->p_pre_columnref_hook = nullptr;
  Node* resolved = transformExpr(parser, reinterpret_cast<Node*>(reference), parser->p_expr_kind);
  parser->p_pre_columnref_hook = resolve_as_widened;
  if (!IsA(resolved, Var)) return resolved;

  Var* variable = castNode(Var, resolved);
  const RangeTblEntry* source =
      GetRTEByRangeTablePosn(parser, variable->varno, static_cast<int>(variable->varlevelsup));
  const Column column{source->relid, variable->varattno};
  const auto* changed = static_cast<NewType*>(
      hash_search(static_cast<HTAB*>(parser->p_ref_hook_state), &column, HASH_FIND, nullptr));
  if (changed != nullptr) variable->vartype = changed->type;
  return resolved;
}

// The server spells out a star without asking the hook, but a printed definition has none.
ParseState* make_parser(HTAB* types, const char* text, RangeVar* old_and_new = nullptr) {
  ParseState* parser = make_parsestate(nullptr);
  parser->p_sourcetext = text;
  parser->p_pre_columnref_hook = resolve_as_widened;
  parser->p_ref_hook_state = types;
  if (old_and_new != nullptr) {
    for (const char* name : {"old", "new"}) {
      addNSItemToQuery(parser,
                       addRangeTableEntry(parser, old_and_new, makeAlias(name, NIL), false, false),
                       false, true, false);
    }
  }
  return parser;
}

// If the text is a view's query, later texts see the view's new column types.
void analyze(HTAB* types, const char* text, Oid view) {
  Node* statement = parse_statement(text)->stmt;
  if (IsA(statement, CreateTrigStmt)) {
    const auto* trigger = castNode(CreateTrigStmt, statement);
    transformExpr(make_parser(types, text, trigger->relation), trigger->whenClause,
                  EXPR_KIND_TRIGGER_WHEN);
  } else if (IsA(statement, RuleStmt)) {
    const auto* rule = castNode(RuleStmt, statement);
    transformExpr(make_parser(types, text, rule->relation), rule->whereClause, EXPR_KIND_WHERE);
    ListCell* action = nullptr;
    foreach (action, rule->actions) {
      transformStmt(make_parser(types, text, rule->relation), static_cast<Node*>(lfirst(action)));
    }
  } else if (IsA(statement, SelectStmt)) {
    const Query* query = transformStmt(make_parser(types, text), statement);
    ListCell* cell = nullptr;
    foreach (cell, view == InvalidOid ? NIL : query->targetList) {
      const auto* output = lfirst_node(TargetEntry, cell);
      set_type(types, {view, output->resno}, exprType(reinterpret_cast<Node*>(output->expr)));
    }
  } else {
    elog(ERROR, "cannot rehearse: %s", text);
  }
}

// Returns the parser's complaint, or null. Rolling back lets go of the locks.
const char* complaint(HTAB* types, const char* text, Oid view) {
  ErrorData* error = try_out(false, [&] { analyze(types, text, view); });
  if (error == nullptr) return nullptr;
  if (ERRCODE_TO_CATEGORY(error->sqlerrcode) != ERRCODE_SYNTAX_ERROR_OR_ACCESS_RULE_VIOLATION) {
    ReThrowError(error);
  }
  return error->message;
}

}  // namespace

SQL_FUNCTION(snowflake_convert_rehearse) {
  const std::span<Datum> relations = array_arg(fcinfo, 0);
  const std::span<Datum> numbers = array_arg(fcinfo, 1);
  const std::span<Datum> texts = array_arg(fcinfo, 2);
  const std::span<Datum> views = array_arg(fcinfo, 3);
  if (relations.size() != numbers.size() || texts.size() != views.size()) {
    elog(ERROR, "the arrays differ in length");
  }

  HASHCTL options{};
  options.keysize = sizeof(Column);
  options.entrysize = sizeof(NewType);
  options.hcxt = CurrentMemoryContext;
  HTAB* types = hash_create("new types", 64, &options, HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
  for (size_t i = 0; i < relations.size(); ++i) {
    set_type(types, {DatumGetObjectId(relations[i]), DatumGetInt16(numbers[i])}, INT8OID);
  }

  InitMaterializedSRF(fcinfo, 0);
  for (size_t i = 0; i < texts.size(); ++i) {
    const char* message =
        complaint(types, TextDatumGetCString(texts[i]), DatumGetObjectId(views[i]));
    if (message != nullptr) {
      add_row(fcinfo, {Int32GetDatum(static_cast<int32>(i + 1)), CStringGetTextDatum(message)});
    }
  }
  return 0;
}

}  // namespace snowflake
