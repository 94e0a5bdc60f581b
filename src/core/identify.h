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

// What an ID looks like, whether or not its time is plausible.
enum class Shape {
  none,
  short_code,  // 10 to 13 letters and digits, which a word can be too
  distinct,
};

struct Readings {
  std::array<Reading, kPresets.size() + 8> items;  // more than there are formats
  size_t count;
  Shape shape;

  std::span<const Reading> all() const noexcept { return {items.data(), count}; }
};

// The database that asks.
struct Reader {
  Layout layout;
  int64_t first_new_key;  // those below it are old, and have no time
  int64_t now_ms;
};

struct Candidate {
  std::string_view text;  // UTF-8, with nothing around the ID
  bool is_joined;         // to its neighbour by - or _, which are digits of a shortcode
};

// Those whose time is plausible, the database's own first.
Readings identify(const Candidate& candidate, const Reader& reader) noexcept;

}  // namespace snowflake
