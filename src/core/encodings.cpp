#include "core/encodings.h"

#include "core/scanner.h"

namespace snowflake {
namespace {

constexpr std::string_view kBase32 = "0123456789ABCDEFGHJKMNPQRSTVWXYZ";
constexpr std::string_view kBase62 =
    "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
constexpr std::string_view kBase64 =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
constexpr uint64_t kUuidVersion7 = 0x7000;
constexpr uint64_t kUuidVariant = uint64_t{1} << 63;

template <size_t Width>
std::array<char, Width> encode(uint64_t value, std::string_view alphabet) noexcept {
  std::array<char, Width> text{};
  for (size_t i = Width; i-- > 0; value /= alphabet.size()) {
    text[i] = alphabet[value % alphabet.size()];
  }
  return text;
}

// `spell` gives a character's form in the alphabet, or nothing if it is only decoration.
template <typename Spell>
ParsedId decode(std::string_view text, std::string_view alphabet, size_t width,
                Spell spell) noexcept {
  if (text.size() > kMaxTextBytes) return {0, TextFault::too_long};
  int64_t id = 0;
  size_t digits = 0;
  bool overflow = false;
  for (const char typed : trim(text)) {
    const std::optional<char> character = spell(typed);
    if (!character) continue;
    const size_t digit = alphabet.find(*character);
    if (digit == std::string_view::npos) return {0, TextFault::foreign_character};
    overflow = overflow || __builtin_mul_overflow(id, alphabet.size(), &id) ||
               __builtin_add_overflow(id, digit, &id);
    ++digits;
  }
  if (overflow) return {0, TextFault::overflow};
  if (digits > width) return {0, TextFault::too_long};
  return {id, digits == 0 ? TextFault::empty : TextFault::none};
}

std::optional<char> spell_crockford(char typed) noexcept {
  switch (to_upper(typed)) {
    case '-':
      return std::nullopt;
    case 'I':
    case 'L':
      return '1';
    case 'O':
      return '0';
    default:
      return to_upper(typed);
  }
}

}  // namespace

std::array<char, 13> to_base32(int64_t id) noexcept { return encode<13>(id, kBase32); }
std::array<char, 11> to_base62(int64_t id) noexcept { return encode<11>(id, kBase62); }

ParsedId from_base32(std::string_view text) noexcept {
  return decode(text, kBase32, 13, spell_crockford);
}

ParsedId from_base62(std::string_view text) noexcept {
  return decode(text, kBase62, 11, [](char typed) { return typed; });
}

ParsedId from_base64(std::string_view text) noexcept {
  return decode(text, kBase64, 11, [](char typed) { return typed; });
}

std::optional<Uuid> to_uuid(int64_t id, const Layout& layout) noexcept {
  const auto time_ms = static_cast<uint64_t>(layout.decode(id).time_ms);
  if (time_ms >> 48 != 0) return std::nullopt;
  const uint64_t high = time_ms << 16 | kUuidVersion7;
  const uint64_t low = kUuidVariant | (id & ((int64_t{1} << layout.low_bits()) - 1));
  Uuid uuid{};
  for (size_t i = 0; i < 8; ++i) {
    uuid[i] = static_cast<uint8_t>(high >> (56 - 8 * i));
    uuid[8 + i] = static_cast<uint8_t>(low >> (56 - 8 * i));
  }
  return uuid;
}

std::optional<int64_t> from_uuid(const Uuid& uuid, const Layout& layout) noexcept {
  uint64_t high = 0;
  uint64_t low = 0;
  for (size_t i = 0; i < 8; ++i) {
    high = high << 8 | uuid[i];
    low = low << 8 | uuid[8 + i];
  }
  const auto first = layout.first_id(static_cast<int64_t>(high >> 16));
  if (!first) return std::nullopt;
  const int64_t id = *first | static_cast<int64_t>(low & ((uint64_t{1} << layout.low_bits()) - 1));
  // The way back checks the version, the variant, the tick and every unused bit at once.
  if (to_uuid(id, layout) != uuid) return std::nullopt;
  return id;
}

}  // namespace snowflake
