// Reads an ID of unknown origin in every format that it fits.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <string_view>

#include "core/layout.h"

namespace snowflake {

struct Reading {
  std::string_view format;
  int64_t time_us;
  std::optional<Fields> fields;  // if the format has a shard and a sequence
};

struct Readings {
  std::array<Reading, kPresets.size() + 8> items;  // more than there are formats
  size_t count;

  std::span<const Reading> all() const noexcept { return {items.data(), count}; }
};

// Those whose time is plausible, the database's own first. The text is UTF-8.
Readings identify(std::string_view text, const Layout& own, int64_t now_ms) noexcept;

}  // namespace snowflake
