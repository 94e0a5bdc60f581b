// Sets of shards, between the core's forms and SQL's.
#pragma once

#include "core/shard_list.h"

#include "support/server.h"

namespace snowflake {

// In ascending order. The results of these functions are palloc'd.
std::span<const ShardRange> to_ranges(const ShardSet& shards);

// As an int4multirange, in its text form and as a value.
const char* multirange_text(std::span<const ShardRange> ranges);
Datum shard_set_datum(const ShardSet& shards);

// What is wrong with a list, as the detail of an error.
const char* describe_fault(const ShardListResult& list);

}  // namespace snowflake
