// A Citus worker's right to its group id as a shard. Citus can give the id of a removed worker to
// another, and does not tell the removed one. So the first worker to claim an id keeps it for good.
#pragma once

#include "support/problem.h"

namespace snowflake {

struct GroupClaim {
  enum class Outcome { granted, taken, unanswered } outcome;
  std::array<char, 256> answer;  // who has taken it, or why there is no answer
};

// Asks the coordinator, unless this worker has a copy of its grant.
GroupClaim claim_group(int32_t group);

// For a claim that was not granted.
Problem group_refused(int64_t group, const GroupClaim& claim);

}  // namespace snowflake
