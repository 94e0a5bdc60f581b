// The SQL functions that hide an ID's fields.
#include "pg/functions/aes.h"
#include "pg/functions/arguments.h"

namespace snowflake {
namespace {

constexpr size_t kMaxTweakBytes = 1024;

Bytes bytes_arg(FunctionCallInfo fcinfo, int n) {
  const std::string_view value = text_arg(fcinfo, n);
  return {reinterpret_cast<const uint8_t*>(value.data()), value.size()};
}

Datum permute(FunctionCallInfo fcinfo, bool decrypts) {
  const Aes aes{bytes_arg(fcinfo, 1)};
  const Bytes tweak = bytes_arg(fcinfo, 2);
  if (tweak.size() > kMaxTweakBytes) {
    fail({ERRCODE_INVALID_PARAMETER_VALUE,
          psprintf("a tweak of %zu bytes is too long", tweak.size()),
          psprintf("Use %zu bytes at most.", kMaxTweakBytes)});
  }
  const int64_t id = PG_GETARG_INT64(0);
  if (id < 0) fail(id_out_of_range(id, INT64_MAX));
  PG_RETURN_INT64(permute_id(aes, tweak, id, decrypts));
}

}  // namespace

SQL_FUNCTION(snowflake_encrypt) { return permute(fcinfo, false); }

SQL_FUNCTION(snowflake_decrypt) { return permute(fcinfo, true); }

}  // namespace snowflake
