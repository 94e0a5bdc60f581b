// One right for a generator that has several names.
#pragma once

#include "support/server.h"

namespace snowflake {

// Where every role may execute the called function, it still takes the right to
// snowflake_nextval(). So revoking that shuts all names, also those that a later release or a
// restore brings.
void require_right_to_generator(Oid called, bool has_shard);

}  // namespace snowflake
