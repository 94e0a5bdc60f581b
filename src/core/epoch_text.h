// Reads an epoch.
#pragma once

#include <cstdint>
#include <string_view>

#include "core/layout_text.h"

namespace snowflake {

// Takes Unix milliseconds, or a time as format_layout() writes it. All else goes to read_date.
LayoutFault parse_epoch(std::string_view text, DateReader read_date, int64_t& epoch_ms) noexcept;

}  // namespace snowflake
