// IDs as base32, base62 and UUIDv7. Each form is lossless and sorts as the IDs do.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "core/layout.h"

namespace snowflake {

// Both take an ID that is not negative.
std::array<char, 13> to_base32(int64_t id) noexcept;
std::array<char, 11> to_base62(int64_t id) noexcept;

enum class TextFault { none, empty, too_long, foreign_character, overflow };

struct ParsedId {
  int64_t id;
  TextFault fault;
};

ParsedId from_base32(std::string_view text) noexcept;
ParsedId from_base62(std::string_view text) noexcept;
// In the alphabet for URLs, as a number and not as bytes.
ParsedId from_base64(std::string_view text) noexcept;

// The ID's time is the UUID's, its other bits are the UUID's last, and the rest are zero.
using Uuid = std::array<uint8_t, 16>;

// Takes an ID of the layout. Empty if its time does not fit a UUID.
std::optional<Uuid> to_uuid(int64_t id, const Layout& layout) noexcept;
// Empty if no ID maps to the UUID.
std::optional<int64_t> from_uuid(const Uuid& uuid, const Layout& layout) noexcept;

}  // namespace snowflake
