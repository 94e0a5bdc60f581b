// The layout, the largest old key and the spread of old keys are each recorded in the body of a
// function that is not a member of the extension. Unlike a row in a table, that is part of a
// schema-only dump and is restored before any data. It outlives DROP EXTENSION, as the rows do.
#pragma once

#include "core/layout.h"
#include "core/shard_list.h"

#include "support/server.h"

namespace snowflake {

inline constexpr const char* kLayoutRecord = "snowflake_recorded_layout";
inline constexpr const char* kOldKeysRecord = "snowflake_recorded_old_keys";
inline constexpr const char* kSpreadRecord = "snowflake_recorded_spread";

template <typename Value>
struct Record {
  Oid function;                // InvalidOid if there is none
  std::optional<Value> value;  // empty unless its owner has the rights of the database's
};

Record<Layout> read_layout_record(Oid schema);
Record<int64_t> read_old_keys_record(Oid schema);
Record<ShardRange> read_spread_record(Oid schema);

std::optional<Layout> parse_layout_record(const char* body);
std::optional<int64_t> parse_old_keys_record(const char* body);
std::optional<ShardRange> parse_spread_record(const char* body);

// They take effect at the transaction's commit.
void write_layout_record(Oid schema, const Layout& layout);
void write_old_keys_record(Oid schema, std::optional<int64_t> largest);
void write_spread_record(Oid schema, ShardRange shards);

// Whether the database's row in pg_database, which names its owner, is newer than the function.
bool predates_database_row(Oid function);

// Dumps of 1.0 and 1.1 make the layout's record depend on the extension, so that it would be
// dropped with it. Citus refuses that statement, too.
bool ties_record_to_extension(Node* command);
void untie_layout_record(Oid schema);

}  // namespace snowflake
