// Reads an epoch with the server's date parser.
#pragma once

#include "core/layout_text.h"

namespace snowflake {

LayoutFault read_date(std::string_view text, int64_t& time_ms) noexcept;

}  // namespace snowflake
