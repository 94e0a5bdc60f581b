// Follows the catalog's links, for a conversion and for snowflake_check(). As a query, each step
// would cost several times as much, and more if the catalog has no statistics.
#include "support/catalog_rows.h"
#include "support/commands.h"
#include "support/values.h"

extern "C" {
#include "catalog/pg_constraint.h"
#include "catalog/pg_depend.h"
#include "catalog/pg_inherits.h"
#include "utils/hsearch.h"
}

namespace snowflake {
namespace {

// It sees the rows that the calling query does.
void scan(Oid catalog, Oid index, std::initializer_list<Match> matches, auto action) {
  for_each_match(catalog, index, matches, action, GetActiveSnapshot());
}

// Number 0 stands for the whole table.
struct Column {
  Oid table;
  int32 number;
};

struct Vertex {
  Column column;
  List* next;     // the columns that reference a column, or a table's parents and heirs
  List* reached;  // a table's columns
  Name name;      // a column's, once it is reached
};

Vertex* vertex_of(HTAB* graph, Column column) {
  bool is_known = false;
  auto* vertex = static_cast<Vertex*>(hash_search(graph, &column, HASH_ENTER, &is_known));
  if (!is_known) *vertex = {column, NIL, NIL, nullptr};
  return vertex;
}

Vertex* vertex_at(const List* vertices, int n) {
  return static_cast<Vertex*>(list_nth(vertices, n));
}

bool has_reached(const Vertex* table, Name name) {
  for (int n = 0; n < list_length(table->reached); ++n) {
    if (namestrcmp(vertex_at(table->reached, n)->name, NameStr(*name)) == 0) return true;
  }
  return false;
}

void add_link(HTAB* graph, Column from, Column to) {
  Vertex* source = vertex_of(graph, from);
  source->next = lappend(source->next, vertex_of(graph, to));
}

void add_inheritance(HTAB* graph) {
  scan(InheritsRelationId, InvalidOid, {}, [&](HeapTuple row) {
    const auto* link = reinterpret_cast<Form_pg_inherits>(GETSTRUCT(row));
    add_link(graph, {link->inhparent, 0}, {link->inhrelid, 0});
    add_link(graph, {link->inhrelid, 0}, {link->inhparent, 0});
  });
}

void add_foreign_keys(HTAB* graph) {
  const Match is_foreign{Anum_pg_constraint_contype, CharGetDatum(CONSTRAINT_FOREIGN), F_CHAREQ};
  scan(ConstraintRelationId, InvalidOid, {is_foreign}, [&](HeapTuple row) {
    const auto* key = reinterpret_cast<Form_pg_constraint>(GETSTRUCT(row));
    const auto numbers = [&](AttrNumber field) {
      bool is_null = false;
      ArrayType* array = DatumGetArrayTypeP(SysCacheGetAttr(CONSTROID, row, field, &is_null));
      return std::span(reinterpret_cast<int16*>(ARR_DATA_PTR(array)), ARR_DIMS(array)[0]);
    };
    const auto referenced = numbers(Anum_pg_constraint_confkey);
    const auto referencing = numbers(Anum_pg_constraint_conkey);
    for (size_t n = 0; n < referenced.size(); ++n) {
      add_link(graph, {key->confrelid, referenced[n]}, {key->conrelid, referencing[n]});
    }
  });
}

}  // namespace

SQL_FUNCTION(snowflake_linked_columns) {
  const std::span<Datum> tables = array_arg(fcinfo, 0);
  const std::span<Datum> numbers = array_arg(fcinfo, 1);
  if (tables.size() != numbers.size()) elog(ERROR, "expected a number for each table");
  InitMaterializedSRF(fcinfo, 0);
  HASHCTL sizes{};
  sizes.keysize = sizeof(Column);
  sizes.entrysize = sizeof(Vertex);
  sizes.hcxt = CurrentMemoryContext;
  HTAB* graph = hash_create("linked columns", 1024, &sizes, HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
  add_inheritance(graph);
  if (PG_GETARG_BOOL(2)) add_foreign_keys(graph);

  List* queue = NIL;
  const auto reach = [&](Oid table, Oid index, const Match& column) {
    const Match in_table{Anum_pg_attribute_attrelid, ObjectIdGetDatum(table)};
    scan(AttributeRelationId, index, {in_table, column}, [&](HeapTuple row) {
      const auto* found = reinterpret_cast<Form_pg_attribute>(GETSTRUCT(row));
      Vertex* vertex = vertex_of(graph, {table, found->attnum});
      vertex->name = static_cast<Name>(palloc(sizeof(NameData)));
      *vertex->name = found->attname;
      Vertex* whole = vertex_of(graph, {table, 0});
      whole->reached = lappend(whole->reached, vertex);
      queue = lappend(queue, vertex);
      add_row(fcinfo, {ObjectIdGetDatum(table), NameGetDatum(vertex->name),
                       ObjectIdGetDatum(found->atttypid), Int32GetDatum(found->atttypmod)});
    });
  };
  const auto reach_by_number = [&](const Vertex* vertex) {
    if (vertex->name != nullptr) return;
    reach(vertex->column.table, AttributeRelidNumIndexId,
          {Anum_pg_attribute_attnum, Int32GetDatum(vertex->column.number), F_INT2EQ});
  };
  const auto reach_by_name = [&](const Vertex* table, Name name) {
    if (has_reached(table, name)) return;
    reach(table->column.table, AttributeRelidNameIndexId,
          {Anum_pg_attribute_attname, NameGetDatum(name), F_NAMEEQ});
  };

  for (size_t n = 0; n < tables.size(); ++n) {
    reach_by_number(vertex_of(graph, {DatumGetObjectId(tables[n]), DatumGetInt16(numbers[n])}));
  }
  for (int turn = 0; turn < list_length(queue); ++turn) {
    CHECK_FOR_INTERRUPTS();
    const Vertex* vertex = vertex_at(queue, turn);
    for (int n = 0; n < list_length(vertex->next); ++n) reach_by_number(vertex_at(vertex->next, n));
    const List* kin = vertex_of(graph, {vertex->column.table, 0})->next;
    for (int n = 0; n < list_length(kin); ++n) reach_by_name(vertex_at(kin, n), vertex->name);
  }
  hash_destroy(graph);
  PG_RETURN_VOID();
}

SQL_FUNCTION(snowflake_depending_on) {
  InitMaterializedSRF(fcinfo, 0);
  const Match catalog{Anum_pg_depend_refclassid, PG_GETARG_DATUM(0)};
  const Match object{Anum_pg_depend_refobjid, PG_GETARG_DATUM(1)};
  scan(DependRelationId, DependReferenceIndexId, {catalog, object}, [&](HeapTuple row) {
    const auto* link = reinterpret_cast<Form_pg_depend>(GETSTRUCT(row));
    add_row(fcinfo, {ObjectIdGetDatum(link->classid), ObjectIdGetDatum(link->objid),
                     Int32GetDatum(link->objsubid), Int32GetDatum(link->refobjsubid),
                     CharGetDatum(link->deptype)});
  });
  PG_RETURN_VOID();
}

}  // namespace snowflake
