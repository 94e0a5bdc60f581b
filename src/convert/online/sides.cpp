#include "convert/online/sides.h"

#include "convert/online/history.h"

namespace snowflake {
namespace {

Datum options_of(Oid relation) {
  HeapTuple row = SearchSysCacheCopy1(RELOID, ObjectIdGetDatum(relation));
  bool is_null = row == nullptr;
  const Datum options =
      is_null ? 0 : SysCacheGetAttr(RELOID, row, Anum_pg_class_reloptions, &is_null);
  return is_null ? 0 : options;
}

// It would hold a lock that we want.
Datum without_autovacuum(Datum options) {
  DefElem* off = makeDefElem(pstrdup("autovacuum_enabled"),
                             reinterpret_cast<Node*>(makeString(pstrdup("off"))), -1);
  return transformRelOptions(options, lappend(NIL, off), nullptr, nullptr, false, false);
}

// Mirrors make_new_heap(). Logical decoding skips a heap with a relrewrite, as it does those of
// VACUUM FULL; see ReorderBufferProcessTXN().
Oid make_side(const char* kind, Oid table, TupleDesc columns, Oid owner, char persistence,
              Datum options) {
  const Oid side = heap_create_with_catalog(
      psprintf("snowflake_%s_%u", kind, table), PG_CATALOG_NAMESPACE, get_rel_tablespace(table),
      InvalidOid, InvalidOid, InvalidOid, owner, HEAP_TABLE_AM_OID, columns, NIL, RELKIND_MATVIEW,
      persistence, false, false, ONCOMMIT_NOOP, options, false, true, true,
      /*relrewrite=*/table, nullptr);
  CommandCounterIncrement();
  return side;
}

// A dropped column keeps its place and its size, since a stand-in may hold the table's own rows.
TupleDesc future_columns(TupleDesc present, const Bitmapset* widened) {
  TupleDesc future = CreateTemplateTupleDesc(present->natts);
  const auto last = static_cast<AttrNumber>(present->natts);
  for (AttrNumber number = 1; number <= last; ++number) {
    const auto* column = TupleDescAttr(present, number - 1);
    const char* name = NameStr(column->attname);
    const bool is_widened = bms_is_member(number, widened);
    TupleDescInitEntry(future, number, name,
                       is_widened || column->attisdropped ? INT8OID : column->atttypid,
                       column->atttypmod, 0);
    if (is_widened) continue;
    auto* kept = TupleDescAttr(future, number - 1);
    kept->attisdropped = column->attisdropped;
    kept->attlen = column->attlen;
    kept->attalign = column->attalign;
    kept->attbyval = column->attbyval;
    kept->attstorage = column->attstorage;
    kept->attcompression = column->attcompression;
    if (!column->attisdropped) kept->attcollation = column->attcollation;
  }
  return CreateTupleDescCopy(future);  // From 18, that renews what it derives from the columns.
}

void finish_class_row(Oid stand_in, Relation table) {
  Relation classes = table_open(RelationRelationId, RowExclusiveLock);
  HeapTuple row = SearchSysCacheCopy1(RELOID, ObjectIdGetDatum(stand_in));
  auto* form = reinterpret_cast<Form_pg_class>(GETSTRUCT(row));
  // Else pg_stats would show samples of its rows to those who may read all tables.
  form->relrowsecurity = table->rd_rel->relrowsecurity;
  // A new heap starts at the oldest running transaction. A copy needs the IDs before that, too, for
  // as long as some snapshot sees them as running.
  form->relfrozenxid = horizon_of(table);
  CatalogTupleUpdate(classes, &row->t_self, row);
  table_close(classes, RowExclusiveLock);
  CommandCounterIncrement();
}

char* matching_index_name(Oid stand_in, Oid index) {
  return psprintf("%s_%u", get_rel_name(stand_in), index);
}

// Under these, a definition that is printed and parsed again means the same.
int print_exactly() {
  const int settings_level = NewGUCNestLevel();
  set_for_now("search_path", "pg_catalog, pg_temp");
  set_for_now("extra_float_digits", "3");
  set_for_now("datestyle", "ISO");
  set_for_now("intervalstyle", "postgres");
  return settings_level;
}

}  // namespace

Oid make_scratch(const char* kind, Oid table, TupleDesc columns, bool is_vacuumed) {
  return make_side(kind, table, columns, BOOTSTRAP_SUPERUSERID, RELPERSISTENCE_UNLOGGED,
                   is_vacuumed ? 0 : without_autovacuum(0));
}

Oid make_stand_in(const char* kind, Relation table, const Bitmapset* widened) {
  const Oid id = RelationGetRelid(table);
  const Oid stand_in =
      make_side(kind, id, future_columns(RelationGetDescr(table), widened), table->rd_rel->relowner,
                table->rd_rel->relpersistence, without_autovacuum(options_of(id)));
  finish_class_row(stand_in, table);
  NewHeapCreateToastTable(stand_in, options_of(table->rd_rel->reltoastrelid), AccessExclusiveLock,
                          /*relrewrite=*/id);
  return stand_in;
}

bool has_matching_index(Oid stand_in, Oid index) {
  return OidIsValid(get_relname_relid(matching_index_name(stand_in, index), PG_CATALOG_NAMESPACE));
}

IndexStmt* definition_on(Oid heap, Oid index) {
  const int settings_level = print_exactly();
  const char* printed =
      TextDatumGetCString(DirectFunctionCall1(pg_get_indexdef, ObjectIdGetDatum(index)));
  auto* definition = castNode(IndexStmt, parse_statement(printed)->stmt);
  definition->idxname = nullptr;
  definition->relation = nullptr;
  definition->tableSpace = get_tablespace_name(get_rel_tablespace(index));
  // WITHOUT OVERLAPS prints as UNIQUE, which its kind of index does not take.
  definition->unique &= strcmp(definition->accessMethod, "gist") != 0;
  definition = transformIndexStmt(heap, definition, printed);
  AtEOXact_GUC(false, settings_level);
  return definition;
}

void make_matching_index(Oid stand_in, Oid index) {
  IndexStmt* definition = definition_on(stand_in, index);
  definition->idxname = matching_index_name(stand_in, index);
  const int settings_level = NewGUCNestLevel();
  set_for_now("default_tablespace", "");
  define_index(stand_in, definition);
  AtEOXact_GUC(false, settings_level);
}

Expr* check_on(Relation stand_in, Relation table, Node* check) {
  const int settings_level = print_exactly();
  const char* name = RelationGetRelationName(table);
  const char* text = psprintf(
      "SELECT %s",
      deparse_expression(check, deparse_context_for(name, RelationGetRelid(table)), false, false));
  const auto* query = castNode(SelectStmt, parse_statement(text)->stmt);
  ParseState* parser = make_parsestate(nullptr);
  addNSItemToQuery(parser,
                   addRangeTableEntryForRelation(parser, stand_in, AccessShareLock,
                                                 makeAlias(name, NIL), false, true),
                   false, true, true);
  Node* parsed = transformExpr(parser, linitial_node(ResTarget, query->targetList)->val,
                               EXPR_KIND_CHECK_CONSTRAINT);
  assign_expr_collations(parser, parsed);
  AtEOXact_GUC(false, settings_level);
  return reinterpret_cast<Expr*>(parsed);
}

void drop_quietly(Oid catalog, Oid object) {
  const ObjectAddress address{catalog, object, 0};
  performDeletion(&address, DROP_CASCADE, PERFORM_DELETION_INTERNAL | PERFORM_DELETION_QUIETLY);
  CommandCounterIncrement();
}

// Such an index takes the table's row type, which a stand-in does not have.
SQL_FUNCTION(snowflake_online_reads_whole_rows) {
  HeapTuple index = SearchSysCacheCopy1(INDEXRELID, PG_GETARG_DATUM(0));
  Bitmapset* columns = nullptr;
  for (const AttrNumber part :
       std::array<AttrNumber, 2>{Anum_pg_index_indexprs, Anum_pg_index_indpred}) {
    bool is_null = index == nullptr;
    const Datum tree = is_null ? 0 : SysCacheGetAttr(INDEXRELID, index, part, &is_null);
    if (is_null) continue;
    pull_varattnos(static_cast<Node*>(stringToNode(TextDatumGetCString(tree))), 1, &columns);
  }
  PG_RETURN_BOOL(bms_is_member(-FirstLowInvalidHeapAttributeNumber, columns));
}

}  // namespace snowflake
