#include "core/identify.h"

#include "core/encodings.h"
#include "core/scanner.h"

namespace snowflake {
namespace {

constexpr int64_t kMinuteMs = 60'000;
constexpr int64_t kDayMs = 86'400'000;
constexpr int64_t kEarliestMs = 631'152'000'000;  // 1990-01-01

class Collector {
 public:
  explicit Collector(const Reader& reader) noexcept : reader_(reader) {}

  void add_time(std::string_view format, std::optional<int64_t> time_us) noexcept {
    if (!time_us) return;
    found.shape = Shape::distinct;
    if (is_plausible(*time_us / 1000)) found.items[found.count++] = {format, *time_us, {}};
  }

  void add_own(std::string_view format, std::optional<int64_t> id) noexcept {
    if (id >= reader_.first_new_key) add_id(format, id, reader_.layout, kMinuteMs);
  }

  // Every small number reads as a time just after the epoch, hence the margin.
  void add_id(std::string_view format, std::optional<int64_t> id, const Layout& layout,
              int64_t margin_ms = kDayMs) noexcept {
    if (!id || !layout.holds(*id)) return;
    const Fields fields = layout.decode(*id);
    if (fields.time_ms >= layout.epoch_ms + margin_ms && is_plausible(fields.time_ms)) {
      found.items[found.count++] = {format, fields.time_ms * 1000, fields};
    }
  }

  Readings found{};

 private:
  bool is_plausible(int64_t time_ms) const noexcept {
    return time_ms >= kEarliestMs && time_ms <= reader_.now_ms + kDayMs;
  }

  const Reader& reader_;
};

// Between thousands, in one country or another. The last four are a curly apostrophe and spaces.
constexpr auto kGroupMarks = std::to_array<std::string_view>(
    {",", ".", "_", "'", " ", "\xE2\x80\x99", "\xC2\xA0", "\xE2\x80\xAF", "\xE2\x80\x89"});

// As programs and people write it: 5n, 5ULL, 1,000,000. One that is too large comes as the largest.
std::optional<int64_t> read_decimal(std::string_view text) noexcept {
  text = text.substr(0, text.find_last_not_of("nuUlL") + 1);
  if (const auto plain = parse_integer(text)) return plain;

  Scanner in{text};
  const std::string_view first = in.take_while(is_digit);
  const auto* mark = std::find_if(kGroupMarks.begin(), kGroupMarks.end(),
                                  [&](std::string_view one) { return in.rest.starts_with(one); });
  if (first.empty() || first.size() > 3 || mark == kGroupMarks.end()) return std::nullopt;
  std::optional<int64_t> value = parse_integer(first);
  while (in.take(*mark)) {
    const std::string_view group = in.take_while(is_digit);
    if (group.size() != 3) return std::nullopt;
    value = value < INT64_MAX / 1000 ? *value * 1000 + *parse_integer(group) : INT64_MAX;
  }
  return in.done() ? value : std::nullopt;
}

// Only at the width that we write, or most words would be IDs.
std::optional<int64_t> at_width(std::string_view text, ptrdiff_t width, ParsedId parsed) noexcept {
  const ptrdiff_t digits = std::ssize(text) - std::count(text.begin(), text.end(), '-');
  if (text.starts_with('-') || text.ends_with('-')) return std::nullopt;
  if (digits != width || parsed.fault != TextFault::none) return std::nullopt;
  return parsed.id;
}

// Instagram's, in the alphabet of base64 for URLs. Shorter ones are from before its IDs had a time.
std::optional<int64_t> read_shortcode(std::string_view text) noexcept {
  if (text.size() < 10 || text.size() > 11 || read_decimal(text)) return std::nullopt;
  const ParsedId parsed = from_base64(text);
  return parsed.fault == TextFault::none ? std::optional{parsed.id} : std::nullopt;
}

// Fills the bytes, or returns false. Hyphens count only where a UUID has none.
bool read_hex(std::string_view text, std::span<uint8_t> bytes) noexcept {
  size_t digits = 0;
  for (const char typed : text) {
    if (typed == '-' && text.size() == 36 && digits % 4 == 0) continue;
    const size_t digit = std::string_view{"0123456789ABCDEF"}.find(to_upper(typed));
    if (digit == std::string_view::npos || digits == 2 * bytes.size()) return false;
    uint8_t& byte = bytes[digits++ / 2];
    byte = static_cast<uint8_t>(byte << 4 | digit);
  }
  return digits == 2 * bytes.size();
}

int64_t big_endian(std::span<const uint8_t> bytes, size_t first, size_t count) noexcept {
  int64_t number = 0;
  for (const uint8_t byte : bytes.subspan(first, count)) number = number << 8 | byte;
  return number;
}

// 26 characters of base32, of which ten are 48 bits of Unix milliseconds.
std::optional<int64_t> ulid_time_us(std::string_view text) noexcept {
  const auto is_base32 = [](char c) { return from_base32({&c, 1}).fault == TextFault::none; };
  if (text.size() != 26 || !std::all_of(text.begin(), text.end(), is_base32)) return std::nullopt;
  return from_base32(text.substr(0, 10)).id * 1000;
}

// 20 bytes in base62, of which four are seconds since 1,400,000,000.
std::optional<int64_t> ksuid_time_us(std::string_view text) noexcept {
  if (text.size() != 27) return std::nullopt;
  std::array<uint8_t, 20> bytes{};
  for (const char typed : text) {
    const ParsedId digit = from_base62({&typed, 1});
    int64_t carry = digit.id;
    for (size_t n = bytes.size(); n-- > 0; carry >>= 8) {
      carry += bytes[n] * int64_t{62};
      bytes[n] = static_cast<uint8_t>(carry);
    }
    if (digit.fault != TextFault::none || carry != 0) return std::nullopt;
  }
  return (big_endian(bytes, 0, 4) + 1'400'000'000) * 1'000'000;
}

// MongoDB's: 12 bytes in hexadecimal, of which four are Unix seconds.
std::optional<int64_t> object_id_time_us(std::string_view text) noexcept {
  std::array<uint8_t, 12> bytes{};
  if (!read_hex(text, bytes)) return std::nullopt;
  return big_endian(bytes, 0, 4) * 1'000'000;
}

// As in RFC 9562.
void add_uuid(Collector& readings, std::string_view text, const Layout& own) noexcept {
  Uuid uuid{};
  if (!read_hex(text, uuid)) return;
  readings.found.shape = Shape::distinct;
  if (uuid[8] >> 6 != 0b10) return;
  // Versions 1 and 6 count tenths of a microsecond since 1582-10-15.
  const auto unix_us = [](int64_t count) { return count / 10 - 12'219'292'800'000'000; };
  const int64_t beside_version = big_endian(uuid, 6, 2) & 0xFFF;
  const int version = uuid[6] >> 4;
  if (version == 1) {
    readings.add_time("uuidv1", unix_us(beside_version << 48 | big_endian(uuid, 4, 2) << 32 |
                                        big_endian(uuid, 0, 4)));
  } else if (version == 6) {
    readings.add_time("uuidv6", unix_us(big_endian(uuid, 0, 6) << 12 | beside_version));
  } else if (version == 7) {
    readings.add_own("database uuid", from_uuid(uuid, own));
    readings.add_time("uuidv7", big_endian(uuid, 0, 6) * 1000);
  }
}

}  // namespace

Readings identify(const Candidate& candidate, const Reader& reader) noexcept {
  const std::string_view text = candidate.text;
  const Layout& own = reader.layout;
  const auto number = read_decimal(text);
  const auto decimal = number != INT64_MAX ? number : std::nullopt;
  const auto base32 = at_width(text, 13, from_base32(text));
  const auto base62 = at_width(text, 11, from_base62(text));
  const auto shortcode = candidate.is_joined ? std::nullopt : read_shortcode(text);

  Collector readings{reader};
  if (base32 || base62 || shortcode) readings.found.shape = Shape::short_code;
  if (number) readings.found.shape = Shape::distinct;
  readings.add_own("database", decimal);
  readings.add_own("database base32", base32);
  readings.add_own("database base62", base62);
  add_uuid(readings, text, own);
  for (const auto& [name, layout] : kPresets) {
    if (layout != own) readings.add_id(name, decimal, layout);
    if (name == "tsid" && layout != own) readings.add_id("tsid base32", base32, layout);
    if (name == "instagram") readings.add_id("instagram shortcode", shortcode, layout);
  }
  readings.add_time("ulid", ulid_time_us(text));
  readings.add_time("ksuid", ksuid_time_us(text));
  readings.add_time("objectid", object_id_time_us(text));
  return readings.found;
}

}  // namespace snowflake
