// Why no ID can be made, in words.
#pragma once

#include "core/generator.h"

#include "support/problem.h"

namespace snowflake {

// Refuses on a standby and in a read-only transaction.
void require_writable(const char* function);

Problem shard_out_of_range(const char* shard, int64_t shard_count);
Problem id_out_of_range(int64_t id, int64_t last_id);

Problem before_epoch(int64_t now_ms, const Layout& layout);
Problem time_used_up(int64_t now_ms, const Grid& grid);
Problem clock_behind(int64_t now_ms, int64_t behind_ms);
Problem clock_jumped(int64_t known_ms);

}  // namespace snowflake
