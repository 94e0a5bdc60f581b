// The SQL functions that hide an ID's fields.
#include "generator/arguments.h"
#include "ids/public/aes.h"
#include "ids/public/keyring.h"

namespace snowflake {
namespace {

constexpr size_t kMaxTweakBytes = 1024;

Bytes bytes_of(const bytea* value) {
  return {reinterpret_cast<const uint8_t*>(VARDATA_ANY(value)), VARSIZE_ANY_EXHDR(value)};
}

struct NamedKey {
  const char* name;
  const bytea* key;
};

// Each place in a statement looks its key up once.
const bytea* named_key(FunctionCallInfo fcinfo) {
  const std::string_view name = text_arg(fcinfo, 1);
  void*& kept = fcinfo->flinfo->fn_extra;
  if (kept == nullptr) kept = MemoryContextAllocZero(fcinfo->flinfo->fn_mcxt, sizeof(NamedKey));
  auto& last = *static_cast<NamedKey*>(kept);
  if (last.name != nullptr && name == last.name) return last.key;
  const bytea* key = stored_key(name);
  if (last.name != nullptr) return key;  // the name differs from row to row
  MemoryContext caller = MemoryContextSwitchTo(fcinfo->flinfo->fn_mcxt);
  last = {show(name), DatumGetByteaPCopy(PointerGetDatum(key))};
  MemoryContextSwitchTo(caller);
  return key;
}

bytea* random_key() {
  constexpr size_t kBytes = 32;
  auto* key = static_cast<bytea*>(palloc(VARHDRSZ + kBytes));
  SET_VARSIZE(key, VARHDRSZ + kBytes);
  if (!pg_strong_random(VARDATA(key), kBytes)) elog(ERROR, "could not get random bytes");
  return key;
}

Datum permute(FunctionCallInfo fcinfo, const bytea* key, bool decrypts) {
  const Aes aes{bytes_of(key)};
  const Bytes tweak = bytes_of(PG_GETARG_BYTEA_PP(2));
  if (tweak.size() > kMaxTweakBytes) {
    fail({ERRCODE_INVALID_PARAMETER_VALUE, psprintf("tweak is too long: %zu bytes", tweak.size()),
          psprintf("Use %zu bytes at most.", kMaxTweakBytes)});
  }
  const int64_t id = PG_GETARG_INT64(0);
  if (id < 0) fail(id_out_of_range(id, INT64_MAX));
  PG_RETURN_INT64(permute_id(aes, tweak, id, decrypts));
}

}  // namespace

SQL_FUNCTION(snowflake_encrypt) { return permute(fcinfo, PG_GETARG_BYTEA_PP(1), false); }

SQL_FUNCTION(snowflake_decrypt) { return permute(fcinfo, PG_GETARG_BYTEA_PP(1), true); }

SQL_FUNCTION(snowflake_encrypt_with) { return permute(fcinfo, named_key(fcinfo), false); }

SQL_FUNCTION(snowflake_decrypt_with) { return permute(fcinfo, named_key(fcinfo), true); }

SQL_FUNCTION(snowflake_create_key) {
  require_writable("snowflake_create_key()");
  if (PG_ARGISNULL(0) || PG_ARGISNULL(PG_NARGS() - 1)) {
    fail({ERRCODE_NULL_VALUE_NOT_ALLOWED, "key and key name must not be null",
          "For a random key, give only the name."});
  }
  const bytea* key = PG_NARGS() > 1 ? PG_GETARG_BYTEA_P(1) : random_key();
  (void)Aes{bytes_of(key)};  // refuses a wrong length
  store_key(text_arg(fcinfo, 0), key);
  PG_RETURN_VOID();
}

}  // namespace snowflake
