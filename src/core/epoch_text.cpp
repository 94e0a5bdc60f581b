#include "core/epoch_text.h"

#include <chrono>

#include "core/scanner.h"

namespace snowflake {
namespace {

// As milliseconds this is March 1973; as seconds, the year 5138.
constexpr int64_t kSmallestUnixMs = 100'000'000'000;
constexpr int kAbsent = -1;

int take_number(Scanner& in, size_t min_digits, size_t max_digits) noexcept {
  size_t digits = 0;
  int value = 0;
  for (; digits < max_digits && is_digit(in.peek()); ++digits) {
    value = value * 10 + (in.peek() - '0');
    in.rest.remove_prefix(1);
  }
  return digits >= min_digits ? value : kAbsent;
}

bool has_day_or_month_first(Scanner in) noexcept {
  return take_number(in, 1, 2) != kAbsent && (in.take("/") || in.take("-") || in.take("."));
}

LayoutFault add_date(Scanner& in, int64_t& ms) noexcept {
  const int year = take_number(in, 4, 4);
  const std::string_view mark = in.peek() == '/' ? "/" : "-";
  const int month = in.take(mark) ? take_number(in, 1, 2) : kAbsent;
  const int day = in.take(mark) ? take_number(in, 1, 2) : kAbsent;
  if (year == kAbsent || month == kAbsent || day == kAbsent) return LayoutFault::bad_epoch;

  const auto date = std::chrono::year{year} / month / day;
  if (!date.ok()) return LayoutFault::impossible_date;
  ms += std::chrono::milliseconds{std::chrono::sys_days{date}.time_since_epoch()}.count();
  return LayoutFault::none;
}

LayoutFault add_time(Scanner& in, int64_t& ms) noexcept {
  const int64_t hour = take_number(in, 1, 2);
  const int64_t minute = in.take(":") ? take_number(in, 2, 2) : kAbsent;
  const bool has_seconds = in.take(":");
  const int64_t second = has_seconds ? take_number(in, 2, 2) : 0;
  if (hour == kAbsent || minute == kAbsent || second == kAbsent) return LayoutFault::bad_epoch;
  if (hour > 23 || minute > 59 || second > 59) return LayoutFault::impossible_date;
  ms += ((hour * 60 + minute) * 60 + second) * 1000;

  if (has_seconds && in.take(".")) {
    int64_t weight = 100;
    for (const char digit : in.take_while(is_digit)) {
      if (weight == 0 && digit != '0') return LayoutFault::bad_epoch;
      ms += (digit - '0') * weight;
      weight /= 10;
    }
  }
  return LayoutFault::none;
}

bool take_utc(Scanner& in) noexcept {
  in.take_while(is_space);
  return in.take("Z") || in.take("UTC") || in.take("GMT");
}

// "UTC+8" is not taken: to POSIX, and so to the server, it is west of Greenwich.
LayoutFault subtract_offset(Scanner& in, int64_t& ms) noexcept {
  if (take_utc(in) || in.done()) return LayoutFault::none;

  const bool west = in.take("-");
  if (!west && !in.take("+")) return LayoutFault::bad_epoch;
  const int64_t hours = take_number(in, 2, 2);
  const int64_t minutes = in.take(":") || is_digit(in.peek()) ? take_number(in, 2, 2) : 0;
  if (hours == kAbsent || minutes == kAbsent) return LayoutFault::bad_epoch;
  if (hours > 15 || minutes > 59) return LayoutFault::impossible_date;
  ms += (west ? 1 : -1) * (hours * 60 + minutes) * 60'000;
  if (hours == 0 && minutes == 0) take_utc(in);  // as Go prints a time
  return LayoutFault::none;
}

// Whether the number also reads as a recent date without its punctuation: 20200131, 202001311200,
// 20200131120000, or that with milliseconds.
bool is_packed_date(Scanner in) noexcept {
  const size_t digits = in.rest.size();
  if (digits != 8 && digits != 12 && digits != 14 && digits != 17) return false;
  const int year = take_number(in, 4, 4);
  const int month = take_number(in, 2, 2);
  const int day = take_number(in, 2, 2);
  return year >= 1970 && year <= 2099 && month != kAbsent && day != kAbsent &&
         (std::chrono::year{year} / month / day).ok() && take_number(in, 0, 2) < 24 &&
         take_number(in, 0, 2) < 60 && take_number(in, 0, 2) < 60;
}

LayoutFault parse_iso(Scanner in, int64_t& ms) noexcept {
  if (has_day_or_month_first(in)) return LayoutFault::ambiguous_date;
  ms = 0;
  LayoutFault fault = add_date(in, ms);
  const bool has_time = in.take("T") || (!in.take_while(is_space).empty() && is_digit(in.peek()));
  if (fault == LayoutFault::none && has_time) fault = add_time(in, ms);
  if (fault == LayoutFault::none) fault = subtract_offset(in, ms);
  return fault == LayoutFault::none && !in.done() ? LayoutFault::bad_epoch : fault;
}

}  // namespace

LayoutFault parse_epoch(std::string_view text, int64_t& epoch_ms) noexcept {
  if (const auto number = parse_number(text)) {
    if (is_packed_date({Scanner{text}.take_while(is_digit)})) return LayoutFault::packed_date;
    epoch_ms = *number;
    if (epoch_ms != 0 && epoch_ms > -kSmallestUnixMs && epoch_ms < kSmallestUnixMs) {
      return LayoutFault::epoch_in_seconds;
    }
  } else if (const LayoutFault fault = parse_iso({text}, epoch_ms); fault != LayoutFault::none) {
    return fault;
  }
  const bool in_range = epoch_ms >= kEarliestEpochMs && epoch_ms <= kLatestEpochMs;
  return in_range ? LayoutFault::none : LayoutFault::epoch_out_of_range;
}

}  // namespace snowflake
