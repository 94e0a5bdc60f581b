// The layout is recorded in the body of a function that is not a member of the extension. Unlike
// a row in a table, that is part of a schema-only dump and is restored before any data.
#pragma once

#include "core/layout.h"

#include "pg/support/server.h"

namespace snowflake {

inline constexpr const char* kRecordName = "snowflake_recorded_layout";

struct LayoutRecord {
  Oid function;                  // InvalidOid if there is none
  std::optional<Layout> layout;  // empty unless its owner has the rights of the database's
};

LayoutRecord read_layout_record(Oid schema);
std::optional<Layout> parse_layout_record(const char* body);

// Takes effect at the transaction's commit.
void write_layout_record(Oid schema, const Layout& layout);

// Whether the database's row in pg_database, which names its owner, is newer than the function.
bool predates_database_row(Oid function);

}  // namespace snowflake
