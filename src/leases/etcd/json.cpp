#include "leases/etcd/json.h"

#include <algorithm>

#include "core/scanner.h"

#include "leases/etcd/failure.h"

extern "C" {
#include "c.h"
#include "common/base64.h"
}

namespace snowflake::etcd {
namespace {

// Bounds the memory that a reply can take. 65,536 holders would need half as many.
constexpr ptrdiff_t kMaxJsonItems = 1'000'000;

#if PG_VERSION_NUM < 180000
using Byte = char;
#else
using Byte = uint8;
#endif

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
  const int size = static_cast<int>(bytes.size());
  std::string text(pg_b64_enc_len(size), '\0');
  text.resize(pg_b64_encode(reinterpret_cast<const Byte*>(bytes.data()), size, text.data(),
                            pg_b64_enc_len(size)));
  return text;
}

std::string from_base64(std::string_view text) {
  const int size = static_cast<int>(text.size());
  std::string bytes(size, '\0');
  const int length = pg_b64_decode(text.data(), size, reinterpret_cast<Byte*>(bytes.data()), size);
  if (length < 0) refuse_reply();
  return bytes.substr(0, length);
}

std::string printable(std::string_view text, size_t limit) {
  std::string result(trim(text).substr(0, limit));
  std::replace_if(
      result.begin(), result.end(), [](char c) { return c < ' ' || c > '~'; }, '?');
  return result;
}

}  // namespace snowflake::etcd
