#include "etcd/json.h"

#include <algorithm>

#include "core/scanner.h"

#include "etcd/failure.h"

namespace snowflake::etcd {
namespace {

// Bounds the memory that a reply can take. 65,536 holders would need half as many.
constexpr ptrdiff_t kMaxJsonItems = 1'000'000;

constexpr std::string_view kBase64 =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

}  // namespace

void refuse_reply() { throw Failure("the reply is malformed"); }

Json parse_json(std::string_view text) {
  const auto starts_item = [](char c) { return c == '[' || c == '{' || c == ','; };
  if (std::count_if(text.begin(), text.end(), starts_item) > kMaxJsonItems) refuse_reply();
  // The library's own message would quote the text, which may have a token.
  Json value = Json::parse(text, nullptr, false);
  if (value.is_discarded()) refuse_reply();
  return value;
}

std::string write_json(const Json& value) {
  return value.dump(-1, ' ', false, Json::error_handler_t::replace);
}

const Json& field(const Json& object, const char* name) {
  static const Json nothing;
  if (!object.is_object()) refuse_reply();
  const auto found = object.find(name);
  return found == object.end() ? nothing : *found;
}

std::string text_field(const Json& object, const char* name) {
  const Json& value = field(object, name);
  if (!value.is_null() && !value.is_string()) refuse_reply();
  return value.is_null() ? "" : value.get<std::string>();
}

int64_t number_field(const Json& object, const char* name) {
  const std::string text = text_field(object, name);
  const auto number = text.empty() ? 0 : parse_integer(text);
  if (!number || *number < 0) refuse_reply();
  return *number;
}

std::string to_base64(std::string_view bytes) {
  std::string text;
  uint32_t bits = 0;
  int count = 0;
  for (const unsigned char byte : bytes) {
    bits = bits << 8 | byte;
    for (count += 8; count >= 6; count -= 6) text += kBase64[bits >> (count - 6) & 63];
  }
  if (count > 0) text += kBase64[bits << (6 - count) & 63];
  text.append((4 - text.size() % 4) % 4, '=');
  return text;
}

std::string from_base64(std::string_view text) {
  while (text.ends_with('=')) text.remove_suffix(1);
  std::string bytes;
  uint32_t bits = 0;
  int count = 0;
  for (const char digit : text) {
    const size_t value = kBase64.find(digit);
    if (value == std::string_view::npos) refuse_reply();
    bits = bits << 6 | value;
    count += 6;
    if (count < 8) continue;
    count -= 8;
    bytes += static_cast<char>(bits >> count);
  }
  return bytes;
}

std::string printable(std::string_view text, size_t limit) {
  std::string result(trim(text).substr(0, limit));
  std::replace_if(
      result.begin(), result.end(), [](char c) { return c < ' ' || c > '~'; }, '?');
  return result;
}

}  // namespace snowflake::etcd
