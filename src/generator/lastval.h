// This connection's last ID.
#pragma once

#include "core/generator.h"

namespace snowflake {

[[gnu::visibility("hidden")]] inline int64_t last_id = kNoId;

}  // namespace snowflake
