// Replaying in rounds until the swap is worth trying.
#pragma once

#include "convert/online/steps.h"

namespace snowflake {

class CatchUp {
 public:
  // Runs one round, in a transaction of its own. If it was short, the next will be too.
  bool has_short_round(std::span<Oid> tables);

  // Runs rounds until they are short, the present holders of the locks have ended, and no snapshot
  // is left that would find the copies far behind.
  void until_ready(std::span<Oid> tables, std::span<const Oid> locks);

 private:
  void until_short(std::span<Oid> tables);

  Progress progress_;
  TimestampTz last_round_ = 0;
  int64_t fewest_writes_ = PG_INT64_MAX;
  int rounds_without_gain_ = 0;
  bool has_lagged_ = true;
};

}  // namespace snowflake
