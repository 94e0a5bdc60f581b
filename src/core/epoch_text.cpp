#include "core/epoch_text.h"

#include <chrono>
#include <cstdio>

#include "core/scanner.h"

namespace snowflake {
namespace {

// As milliseconds this is March 1973; as seconds, the year 5138.
constexpr int64_t kSmallestUnixMs = 100'000'000'000;

// The format takes year, month, day, hour, minute, second and millisecond, or the first of them.
std::optional<int64_t> scan_time(std::string_view text, const char* format) noexcept {
  std::array<char, 32> copy{};
  text.copy(copy.data(), copy.size() - 1);
  unsigned year = 0, month = 0, day = 0, hour = 0, minute = 0, second = 0, ms = 0;
  (void)std::sscanf(copy.data(), format, &year, &month, &day, &hour, &minute, &second, &ms);
  const auto date =
      std::chrono::year(static_cast<int>(year)) / std::chrono::month(month) / std::chrono::day(day);
  if (!date.ok() || hour > 23 || minute > 59 || second > 59) return std::nullopt;
  const int64_t days = std::chrono::sys_days{date}.time_since_epoch().count();
  return (((days * 24 + hour) * 60 + minute) * 60 + second) * 1000 + ms;
}

bool has_shape(std::string_view text, std::string_view shape) noexcept {
  return std::equal(text.begin(), text.end(), shape.begin(), shape.end(),
                    [](char c, char wanted) { return wanted == '0' ? is_digit(c) : c == wanted; });
}

// Whether the number also reads as a recent date without its punctuation: 20200131, 202001311200,
// 20200131120000, or that with milliseconds.
bool is_packed_date(std::string_view digits) noexcept {
  const size_t size = digits.size();
  return (size == 8 || size == 12 || size == 14 || size == 17) && digits >= "1970" &&
         digits < "2100" && scan_time(digits, "%4u%2u%2u%2u%2u%2u%3u");
}

}  // namespace

LayoutFault parse_epoch(std::string_view text, DateReader read_date, int64_t& epoch_ms) noexcept {
  if (const auto number = parse_number(text)) {
    if (is_packed_date(Scanner{text}.take_while(is_digit))) return LayoutFault::packed_date;
    epoch_ms = *number;
    if (epoch_ms != 0 && epoch_ms > -kSmallestUnixMs && epoch_ms < kSmallestUnixMs) {
      return LayoutFault::epoch_in_seconds;
    }
  } else if (has_shape(text, "0000-00-00T00:00:00.000Z")) {
    const auto time_ms = scan_time(text, "%u-%u-%uT%u:%u:%u.%u");
    if (!time_ms) return LayoutFault::impossible_date;
    epoch_ms = *time_ms;
  } else {
    const auto fault = read_date != nullptr ? read_date(text, epoch_ms) : LayoutFault::bad_epoch;
    if (fault != LayoutFault::none) return fault;
  }
  const bool in_range = epoch_ms >= kEarliestEpochMs && epoch_ms <= kLatestEpochMs;
  return in_range ? LayoutFault::none : LayoutFault::epoch_out_of_range;
}

}  // namespace snowflake
