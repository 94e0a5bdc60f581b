// Layouts as text: as people type them, and in the one canonical form.
#pragma once

#include <array>
#include <string_view>

#include "core/layout.h"

namespace snowflake {

enum class LayoutFault {
  none,
  empty,
  too_long,
  unknown_preset,
  second_preset,
  unknown_key,
  repeated_key,
  missing_value,
  bad_width,
  unclear_widths,
  lone_datacenter,
  too_many_bits,
  bad_tick,
  bad_lowest,
  bad_epoch,
  impossible_date,
  ambiguous_date,
  packed_date,
  epoch_in_seconds,
  epoch_out_of_range,
};

struct ParsedLayout {
  Layout layout;
  LayoutFault fault;
  std::string_view culprit;  // the part of the input that is at fault
};

// Reads a date as people type it, into Unix milliseconds.
using DateReader = LayoutFault (*)(std::string_view text, int64_t& time_ms) noexcept;

// The text is UTF-8. With no read_date, an epoch must be a number or in the canonical form.
ParsedLayout parse_layout(std::string_view text, DateReader read_date = nullptr) noexcept;

using LayoutText = std::array<char, 128>;  // NUL-terminated
LayoutText format_layout(const Layout& layout) noexcept;

}  // namespace snowflake
