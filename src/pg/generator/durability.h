// WAL is durable when a commit by this backend that ended there could return: on disk, and on
// the synchronous standbys.
#pragma once

#include "pg/support/server.h"

namespace snowflake {

bool is_durable(XLogRecPtr lsn);

// Can be cancelled.
void make_durable(XLogRecPtr lsn);

}  // namespace snowflake
