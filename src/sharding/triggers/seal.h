// A seal is a set of triggers with the same three arguments: a list of shards, the mark of the
// database that it was made in, and the name of a subscription that may write, if any.
#pragma once

#include "sharding/triggers/keys.h"

extern "C" {
#include "commands/trigger.h"
#include "utils/rel.h"
}

namespace snowflake {

struct Seal {
  ShardSet shards;
  bool is_copy;  // a dump brought it from another database
  AttrNumber column;
  const char* subscription;
};

// Null if the trigger is no seal's. The result is palloc'd.
EXPORTED const Seal* read_seal(const Trigger& trigger);

}  // namespace snowflake
