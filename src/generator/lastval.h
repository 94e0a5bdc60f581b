// This connection's last ID.
#pragma once

#include "core/generator.h"

namespace snowflake {

inline int64_t last_id = kNoId;

}  // namespace snowflake
