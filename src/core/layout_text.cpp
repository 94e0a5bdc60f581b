#include "core/layout_text.h"

#include <chrono>
#include <cstdio>
#include <span>

#include "core/epoch_text.h"
#include "core/layout_keys.h"
#include "core/scanner.h"

namespace snowflake {
namespace {

using Values = std::array<std::string_view, kKeyCount>;

// Blanks out what surrounds settings in a program or a configuration file. Every byte keeps its
// place, so that a fault can be shown in the text as it was typed.
void tidy(std::span<char> text) noexcept {
  bool is_comment = false;
  for (size_t n = 0; n < text.size(); ++n) {
    const std::string_view rest{&text[n], text.size() - n};
    is_comment = text[n] != '\n' && (is_comment || text[n] == '#' || rest.starts_with("//"));
    const auto blank_out = [&](const auto& marks) {
      for (const std::string_view mark : marks) {
        if (rest.starts_with(mark)) std::fill_n(&text[n], mark.size(), ' ');
      }
    };
    blank_out(kBlanks);
    blank_out(kQuotes);
    if (is_comment || text[n] == '{' || text[n] == '}') text[n] = ' ';
    if (text[n] == ',' && n > 0 && is_digit(text[n - 1]) &&
        Scanner{rest.substr(1)}.take_while(is_digit).size() == 3) {
      text[n] = '_';  // among thousands
    }
    if (text[n] == ';') text[n] = ',';
  }
}

// A colon ends a key, but not the hours of a time.
std::string_view take_word(Scanner& in) noexcept {
  return in.take_while([has_digit = false](char c) mutable {
    has_digit = has_digit || is_digit(c);
    return !is_separator(c) && c != '=' && (c != ':' || has_digit);
  });
}

const Preset* find_preset(std::string_view name) noexcept {
  for (const Preset& preset : kPresets) {
    if (same_word(preset.name, name)) return &preset;
  }
  return nullptr;
}

// As in 41/10/12.
bool is_list_of_widths(std::string_view word) noexcept {
  return word.find('/') != std::string_view::npos &&
         word.find_first_not_of("0123456789/") == std::string_view::npos;
}

// A value may hold spaces ("10 ms", "2020-01-01 12:00 +08"), so it runs to a comma, or to the
// next key, preset or list of widths.
std::string_view take_value(Scanner& in) noexcept {
  const std::string_view start = in.rest;
  for (Scanner ahead = in;; in = ahead) {
    const bool is_first = ahead.rest.size() == start.size();
    const std::string_view word = take_word(ahead);
    ahead.take_while(is_space);
    if (word.empty() || ahead.peek() == '=' || ahead.peek() == ':' ||
        find_preset(word) != nullptr || (!is_first && is_list_of_widths(word))) {
      break;
    }
  }
  return trim(start.substr(0, start.size() - in.rest.size()));
}

LayoutFault split_widths(Scanner list, Values& values) noexcept {
  if (std::count(list.rest.begin(), list.rest.end(), '/') != 2) return LayoutFault::unclear_widths;
  for (const Key key : {kTime, kShard, kSequence}) {
    if (!values[key].empty()) return LayoutFault::repeated_key;
    values[key] = list.take_while(is_digit);
    if (values[key].empty()) return LayoutFault::unclear_widths;
    list.take("/");
  }
  return LayoutFault::none;
}

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) noexcept {
  return std::any_of(words.begin(), words.end(), [&](auto one) { return same_word(one, word); });
}

// Sets the field to `base` more than the value.
LayoutFault set_width(uint8_t& bits, Scanner value, int least, int most, int base = 0) noexcept {
  const auto width =
      parse_integer(value.take_while([](char c) { return is_digit(c) || c == '-'; }));
  if (!width || *width < least || *width > most - base ||
      !is_one_of(trim(value.rest), {"", "L", "n", "bit", "bits"})) {
    return LayoutFault::bad_width;
  }
  bits = static_cast<uint8_t>(base + *width);
  return LayoutFault::none;
}

LayoutFault set_tick(Layout& layout, Scanner value) noexcept {
  const int64_t amount = parse_integer(value.take_while(is_digit)).value_or(0);
  const std::string_view unit = trim(value.rest);
  if (is_one_of(unit, {"ms", "msec", "millis", "millisecond", "milliseconds"}) && amount >= 1 &&
      amount <= kMaxTickMs) {
    layout.tick_ms = static_cast<uint16_t>(amount);
  } else if (is_one_of(unit, {"s", "sec", "second", "seconds"}) && amount == 1) {
    layout.tick_ms = kMaxTickMs;
  } else {
    return LayoutFault::bad_tick;
  }
  return LayoutFault::none;
}

LayoutFault set_key(Layout& layout, size_t key, std::string_view value,
                    DateReader read_date) noexcept {
  switch (key) {
    case kTime:
      return set_width(layout.time_bits, {value}, 1, 64);
    case kShard:
      return set_width(layout.shard_bits, {value}, 0, kMaxFieldBits);
    case kDatacenter:
      return set_width(layout.shard_bits, {value}, 0, kMaxFieldBits, layout.shard_bits);
    case kSequence:
      return set_width(layout.sequence_bits, {value}, 0, kMaxFieldBits);
    case kTick:
      return set_tick(layout, {value});
    case kEpoch:
      return parse_epoch(value, read_date, layout.epoch_ms);
    default:
      layout.shard_lowest = find_key(value) == kShard;
      return layout.shard_lowest || find_key(value) == kSequence ? LayoutFault::none
                                                                 : LayoutFault::bad_lowest;
  }
}

ParsedLayout refuse(LayoutFault fault, std::string_view culprit) noexcept {
  return {kDefaultLayout, fault, culprit};
}

ParsedLayout assemble(Layout layout, const Values& values, std::string_view widths,
                      DateReader read_date) noexcept {
  if (!values[kDatacenter].empty() && (values[kShard].empty() || !widths.empty())) {
    return refuse(LayoutFault::lone_datacenter, values[kDatacenter]);
  }
  for (size_t key = 0; key < kKeyCount; ++key) {
    if (values[key].empty()) continue;
    const LayoutFault fault = set_key(layout, key, values[key], read_date);
    if (fault != LayoutFault::none) return refuse(fault, values[key]);
  }
  // The list could then be in the order of the keys, or in that of the bits.
  if (layout.shard_lowest && !widths.empty()) return refuse(LayoutFault::unclear_widths, widths);
  return {layout, layout.is_valid() ? LayoutFault::none : LayoutFault::too_many_bits, {}};
}

ParsedLayout parse_tidy(Scanner in, DateReader read_date) noexcept {
  in.take_while(is_separator);
  if (in.done()) return refuse(LayoutFault::empty, {});

  const Preset* preset = nullptr;
  std::string_view widths;
  Values values{};
  for (; !in.done(); in.take_while(is_separator)) {
    const std::string_view word = take_word(in);
    const Key key = find_key(word);
    in.take_while(is_space);
    const bool has_equals = in.take("=") || in.take(":");
    if (key != kKeyCount) {
      if (!values[key].empty()) return refuse(LayoutFault::repeated_key, word);
      in.take_while(is_space);
      if (has_equals) values[key] = take_value(in);
      if (values[key].empty()) return refuse(LayoutFault::missing_value, word);
    } else if (has_equals) {
      return refuse(LayoutFault::unknown_key, word);
    } else if (is_list_of_widths(word)) {
      widths = word;
      const LayoutFault fault = split_widths({word}, values);
      if (fault != LayoutFault::none) return refuse(fault, word);
    } else {
      if (find_preset(word) == nullptr) return refuse(LayoutFault::unknown_preset, word);
      if (preset != nullptr) return refuse(LayoutFault::second_preset, word);
      preset = find_preset(word);
    }
  }
  return assemble(preset != nullptr ? preset->layout : kDefaultLayout, values, widths, read_date);
}

}  // namespace

ParsedLayout parse_layout(std::string_view text, DateReader read_date) noexcept {
  if (text.size() > kMaxTextBytes) return refuse(LayoutFault::too_long, {});
  std::array<char, kMaxTextBytes> copy;
  text.copy(copy.data(), text.size());
  tidy({copy.data(), text.size()});

  ParsedLayout parsed = parse_tidy({{copy.data(), text.size()}}, read_date);
  const std::string_view part = parsed.culprit;
  parsed.culprit = text.substr(part.empty() ? 0 : part.data() - copy.data(), part.size());
  return parsed;
}

LayoutText format_layout(const Layout& layout) noexcept {
  namespace chrono = std::chrono;
  const chrono::sys_time<chrono::milliseconds> epoch{chrono::milliseconds{layout.epoch_ms}};
  const auto midnight = chrono::floor<chrono::days>(epoch);
  const chrono::year_month_day date{midnight};
  const auto ms = static_cast<int>((epoch - midnight).count());
  const bool whole_second = layout.tick_ms == kMaxTickMs;

  LayoutText text{};
  (void)std::snprintf(
      text.data(), text.size(),
      "time=%d shard=%d sequence=%d tick=%d%s epoch=%04d-%02u-%02uT%02d:%02d:%02d.%03dZ lowest=%s",
      layout.time_bits, layout.shard_bits, layout.sequence_bits, whole_second ? 1 : layout.tick_ms,
      whole_second ? "s" : "ms", int{date.year()}, unsigned{date.month()}, unsigned{date.day()},
      ms / 3'600'000, ms / 60'000 % 60, ms / 1000 % 60, ms % 1000,
      layout.shard_lowest ? "shard" : "sequence");
  return text;
}

}  // namespace snowflake
