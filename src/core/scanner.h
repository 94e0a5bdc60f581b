// What the parsers share. None of it depends on the locale.
#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>
#include <optional>
#include <string_view>

namespace snowflake {

// The longest layout or encoded ID that is read.
inline constexpr size_t kMaxTextBytes = 1024;

constexpr bool is_space(char c) noexcept { return c == ' ' || (c >= '\t' && c <= '\r'); }
constexpr bool is_separator(char c) noexcept { return is_space(c) || c == ','; }
constexpr bool is_digit(char c) noexcept { return c >= '0' && c <= '9'; }
constexpr char to_upper(char c) noexcept {
  return c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : c;
}

constexpr bool same_word(std::string_view a, std::string_view b) noexcept {
  return std::equal(a.begin(), a.end(), b.begin(), b.end(),
                    [](char x, char y) { return to_upper(x) == to_upper(y); });
}

// What comes along when text is copied from a page or a file, in UTF-8.
inline constexpr auto kBlanks = std::to_array<std::string_view>(
    {" ", "\t", "\n", "\v", "\f", "\r", "\xC2\xA0" /* no-break space */,
     "\xE2\x80\xAF" /* narrow one */, "\xE2\x80\x89" /* thin space */,
     "\xE2\x80\x8B" /* zero-width space */, "\xE2\x80\x8E" /* left-to-right mark */,
     "\xE3\x80\x80" /* ideographic space */, "\xEF\xBB\xBF" /* byte-order mark */});
inline constexpr auto kQuotes = std::to_array<std::string_view>(
    {"\"", "'", "`", "\xE2\x80\x98", "\xE2\x80\x99", "\xE2\x80\x9C", "\xE2\x80\x9D"});

// Takes the marks off both ends.
constexpr std::string_view strip(std::string_view text, const auto& marks) noexcept {
  for (size_t before = 0; before != text.size();) {
    before = text.size();
    for (const std::string_view mark : marks) {
      if (text.starts_with(mark)) text.remove_prefix(mark.size());
      if (text.ends_with(mark)) text.remove_suffix(mark.size());
    }
  }
  return text;
}

constexpr std::string_view trim(std::string_view text) noexcept {
  const auto is_visible = [](char c) { return c > ' ' && c <= '~'; };
  if (!text.empty() && is_visible(text.front()) && is_visible(text.back())) return text;
  return strip(text, kBlanks);
}

constexpr std::string_view unquote(std::string_view text) noexcept {
  return trim(strip(trim(text), kQuotes));
}

// Saturates, so that a huge number is reported as out of range and not as a non-number.
inline std::optional<int64_t> parse_integer(std::string_view text) noexcept {
  int64_t value = 0;
  const char* const end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, value);
  if (stop != end || error == std::errc::invalid_argument) return std::nullopt;
  if (error == std::errc::result_out_of_range) return text.front() == '-' ? INT64_MIN : INT64_MAX;
  return value;
}

struct Scanner {
  std::string_view rest;

  bool done() const noexcept { return rest.empty(); }
  char peek() const noexcept { return done() ? '\0' : rest.front(); }

  bool take(std::string_view word) noexcept {
    if (!same_word(rest.substr(0, word.size()), word)) return false;
    rest.remove_prefix(word.size());
    return true;
  }

  template <typename Predicate>
  std::string_view take_while(Predicate wanted) noexcept {
    const auto stop = std::find_if_not(rest.begin(), rest.end(), wanted);
    const std::string_view taken(rest.begin(), stop);
    rest.remove_prefix(taken.size());
    return taken;
  }
};

// An integer as programs and people write it: 1288834974657L, 5n, 1_000_000, 1,000,000, 1 000 000.
inline std::optional<int64_t> parse_number(std::string_view text) noexcept {
  if (text.ends_with('L') || text.ends_with('l') || text.ends_with('n')) text.remove_suffix(1);
  if (const auto plain = parse_integer(text)) return plain;

  Scanner in{text};
  const std::string_view first = in.take_while(is_digit);
  if (first.empty() || first.size() > 3) return std::nullopt;
  int64_t value = *parse_integer(first);
  while (!in.done()) {
    in.take_while([](char c) { return c == '_' || c == ',' || c == ' '; });
    const std::string_view group = in.take_while(is_digit);
    if (group.size() != 3) return std::nullopt;
    if (__builtin_mul_overflow(value, 1000, &value) ||
        __builtin_add_overflow(value, *parse_integer(group), &value)) {
      value = INT64_MAX;
    }
  }
  return value;
}

}  // namespace snowflake
