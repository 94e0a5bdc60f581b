#include "core/pasted.h"

#include <bitset>

namespace snowflake {
namespace {

constexpr size_t kLongestCandidate = 48;

constexpr bool is_lower(char c) noexcept { return c >= 'a' && c <= 'z'; }
constexpr bool is_upper(char c) noexcept { return c >= 'A' && c <= 'Z'; }
constexpr bool is_letter(char c) noexcept { return is_lower(c) || is_upper(c); }
constexpr bool is_alphanumeric(char c) noexcept { return is_letter(c) || is_digit(c); }
constexpr bool is_joiner(char c) noexcept { return c == '-' || c == '_'; }

bool has_hex(std::string_view text, size_t from, size_t count) noexcept {
  return from + count <= text.size() &&
         text.substr(from, count).find_first_not_of("0123456789abcdefABCDEF") == text.npos;
}

// The bytes of escapes such as %3A, \n and \u002F, which part words as punctuation does.
std::bitset<kMaxTextBytes> find_escapes(std::string_view text) noexcept {
  // One stray percent sign, as in LIKE '%123%', shows that none is an escape.
  bool is_percent_encoded = true;
  for (size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '%' && !has_hex(text, at + 1, 2)) is_percent_encoded = false;
  }
  std::bitset<kMaxTextBytes> escapes;
  for (size_t at = 0; at < text.size(); ++at) {
    const std::string_view pair = text.substr(at, 2);
    size_t length = 0;
    if (text[at] == '%' && is_percent_encoded) length = 3;
    if (pair == "\\n" || pair == "\\r" || pair == "\\t") length = 2;
    if (pair == "\\u" && has_hex(text, at + 2, 4)) length = 6;
    while (length-- > 0) escapes.set(at + length);
  }
  return escapes;
}

bool has_pair(std::string_view text, bool (*first)(char), bool (*second)(char)) noexcept {
  return std::adjacent_find(text.begin(), text.end(),
                            [&](char a, char b) { return first(a) && second(b); }) != text.end();
}

// Unlike created_at, campaignId, USER_12345 and 2024-01-15.
bool looks_random(std::string_view text) noexcept {
  return has_pair(text, is_digit, is_letter) ||
         (has_pair(text, is_upper, is_upper) && std::any_of(text.begin(), text.end(), is_lower));
}

// Such as 1.25018E+18, which is how a spreadsheet shows a number of 12 digits or more.
bool is_rounded(std::string_view text) noexcept {
  Scanner in{text};
  if (in.take_while(is_digit).size() != 1) return false;
  if (in.take(".") || in.take(",")) in.take_while(is_digit);
  if (!in.take("E+") && !in.take("E")) return false;
  const std::optional<int64_t> exponent = parse_integer(in.rest);
  return exponent >= 11 && exponent <= 18;
}

class Search {
 public:
  Search(std::string_view text, const Reader& reader, bool takes_names) noexcept
      : text_(text), reader_(reader), takes_names_(takes_names), escapes_(find_escapes(text)) {}

  PastedIds run() noexcept {
    for (size_t length = std::min(kLongestCandidate, text_.size()); length > 0; --length) {
      for (size_t start = 0; start + length <= text_.size(); ++start) consider(start, length);
    }
    PastedIds found{};
    found.rounded = rounded_;
    for (const Candidate& id : by_start_) {
      const auto is_same = [&](const Candidate& other) { return other.text == id.text; };
      if (!id.text.empty() && std::none_of(found.all().begin(), found.all().end(), is_same)) {
        found.items[found.count++] = id;
      }
    }
    return found;
  }

 private:
  // A blank outside the text, and in an escape.
  char at(size_t place) const noexcept {
    return place < text_.size() && !escapes_[place] ? text_[place] : ' ';
  }

  bool is_free_stretch(size_t start, size_t end) const noexcept {
    const auto is_edge = [](char inner, char outer) {
      return (is_alphanumeric(inner) || is_joiner(inner)) && !is_alphanumeric(outer);
    };
    if (!is_edge(at(start), at(start - 1)) || !is_edge(at(end - 1), at(end))) return false;
    for (size_t place = start; place < end; ++place) {
      if (taken_[place]) return false;
    }
    return true;
  }

  bool may_be_code(std::string_view text) const noexcept {
    return looks_random(text) || text == unquote(text_) ||
           (takes_names_ && has_pair(text, is_lower, is_upper));
  }

  // What has the shape but no plausible time is taken too, so that its parts are not read.
  void consider(size_t start, size_t length) noexcept {
    const size_t end = start + length;
    if (!is_free_stretch(start, end)) return;
    const Candidate id{text_.substr(start, length), is_joiner(at(start - 1)) || is_joiner(at(end))};
    if (is_rounded(id.text)) {
      rounded_ = id.text;
    } else {
      const Readings readings = identify(id, reader_);
      if (readings.shape == Shape::none) return;
      if (readings.shape == Shape::short_code && !may_be_code(id.text)) return;
      if (readings.count > 0) by_start_[start] = id;
    }
    for (size_t place = start; place < end; ++place) taken_.set(place);
  }

  std::string_view text_;
  const Reader& reader_;
  bool takes_names_;
  std::bitset<kMaxTextBytes> escapes_;
  std::bitset<kMaxTextBytes> taken_;
  std::array<Candidate, kMaxTextBytes> by_start_{};
  std::string_view rounded_;
};

}  // namespace

PastedIds find_ids(std::string_view text, const Reader& reader) noexcept {
  const PastedIds found = Search{text, reader, false}.run();
  // Now and then a code happens to look like a name in camel case.
  return found.count > 0 || !found.rounded.empty() ? found : Search{text, reader, true}.run();
}

}  // namespace snowflake
