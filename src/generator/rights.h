// Rights that go by a grant on another function of ours.
#pragma once

#include "support/server.h"

namespace snowflake {

// For the function of that name in the extension's schema, with one bigint argument or none.
bool may_execute_ours(const char* name, bool has_argument);

// Where every role may execute the called function, it still takes the right to
// snowflake_nextval(). So revoking that shuts all names, also those that a later release or a
// restore brings.
void require_right_to_generator(Oid called, bool has_shard);

}  // namespace snowflake
