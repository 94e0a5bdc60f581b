// Replaying in rounds until the swap is worth trying.
#pragma once

#include "convert/online/steps.h"

namespace snowflake {

class CatchUp {
 public:
  // Runs one round, in a transaction of its own. If it was short, the next will be too.
  bool has_short_round(std::span<Oid> tables);

  // Returns once the present holders of the locks have ended, and the rounds are short.
  void until_ready(std::span<Oid> tables, std::span<const Oid> locks);

 private:
  void until_short(std::span<Oid> tables);

  Progress progress_;
  int64_t fewest_writes_ = PG_INT64_MAX;
  int rounds_without_gain_ = 0;
};

}  // namespace snowflake
