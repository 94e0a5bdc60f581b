// The shards that moves have brought to this database, or taken from it.
//
// The record is the body of a function that is no member of the extension. So it commits with a
// seal, reaches standbys, and is in no publication. src/sharding/_moves.sql writes it.
#pragma once

#include "core/shard_list.h"

namespace snowflake {

struct Ownership {
  ShardSet received;     // not those in a restored dump, whose original may still use them
  ShardSet handed_over;  // these win over `received` and over snowflake.shards
};

// Null where no move has been, which takes one look-up in the catalog. Read the Catalog first: its
// cache tells when the record has changed.
const Ownership* recorded_ownership();

}  // namespace snowflake
