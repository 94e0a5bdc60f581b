// For tables of ours that a user can reach, and that we read or write without SQL.
#pragma once

#include "support/server.h"

extern "C" {
#include "catalog/pg_am.h"
#include "utils/rel.h"
}

namespace snowflake {

// Anyone else may have planted it, to be read or written with our rights.
inline bool belongs_to_database_owner(Relation table) {
  return has_privs_of_role(table->rd_rel->relowner, ROLE_PG_DATABASE_OWNER);
}

// Whether its rows can be taken apart as those of an ordinary table with just these columns.
inline bool is_heap_of(Relation table, std::span<const Oid> types) {
  TupleDesc columns = RelationGetDescr(table);
  if (table->rd_rel->relkind != RELKIND_RELATION || table->rd_rel->relam != HEAP_TABLE_AM_OID ||
      columns->natts != std::ssize(types)) {
    return false;
  }
  for (int n = 0; n < columns->natts; ++n) {
    if (TupleDescAttr(columns, n)->atttypid != types[n]) return false;
  }
  return true;
}

}  // namespace snowflake
