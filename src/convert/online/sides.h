// Side relations: the heaps that an online conversion keeps beside a table.
//
// Each is an unpopulated materialized view in pg_catalog. So SQL can neither read nor write it, no
// publication has it, and pg_dump, pg_upgrade and scripts for "all tables" pass it by.
#pragma once

#include "convert/online/support.h"

namespace snowflake {

// Unlogged, and the superuser's.
Oid make_scratch(const char* kind, Oid table, TupleDesc columns, bool is_vacuumed);

// Empty, and laid out as the table will be when those columns are bigint. It is the owner's, since
// the server runs an index's code as the owner of its heap.
Oid make_stand_in(const char* kind, Relation table, const Bitmapset* widened);

bool has_matching_index(Oid stand_in, Oid index);
void make_matching_index(Oid stand_in, Oid index);

// What the index would be on that heap. Two indexes with equal() definitions have like files.
IndexStmt* definition_on(Oid heap, Oid index);

// A check of the table, as it would be on its stand-in.
Expr* check_on(Relation stand_in, Relation table, Node* check);

// With all that depends on it.
void drop_quietly(Oid catalog, Oid object);

}  // namespace snowflake
