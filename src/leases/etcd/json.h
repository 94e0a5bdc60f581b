// JSON as etcd's gateway writes it: bytes in base64, 64-bit numbers in strings, and no zero values.
#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

namespace snowflake::etcd {

using Json = nlohmann::json;

// A copy of what this returns could overflow the stack, so take only references into it.
Json parse_json(std::string_view text);
std::string write_json(const Json& value);

// Null, 0 and "" if the object has no such field.
const Json& field(const Json& object, const char* name);
int64_t number_field(const Json& object, const char* name);
std::string text_field(const Json& object, const char* name);

std::string to_base64(std::string_view bytes);
std::string from_base64(std::string_view text);

// Short, and fit for a log or a column in any encoding.
std::string printable(std::string_view text, size_t limit);

[[noreturn]] void refuse_reply();

}  // namespace snowflake::etcd
