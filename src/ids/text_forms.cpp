// The SQL functions between IDs and base32, base62 and UUIDs.
#include "core/encodings.h"
#include "core/scanner.h"

#include "generator/arguments.h"

namespace snowflake {
namespace {

template <typename Encode>
Datum write_id(FunctionCallInfo fcinfo, Encode encode) {
  const int64_t id = PG_GETARG_INT64(0);
  if (id < 0) fail(id_out_of_range(id, INT64_MAX));
  const auto digits = encode(id);
  PG_RETURN_TEXT_P(cstring_to_text_with_len(digits.data(), digits.size()));
}

template <typename Parse>
Datum read_id(FunctionCallInfo fcinfo, Parse parse, const char* form, const char* hint) {
  const std::string_view text = text_arg(fcinfo, 0);
  const ParsedId parsed = parse(as_utf8(text));
  if (parsed.fault == TextFault::none) PG_RETURN_INT64(parsed.id);
  if (parsed.fault == TextFault::overflow) {
    fail({ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE,
          psprintf("%s value \"%s\" is too large for an ID", form, show(text)), hint});
  }
  fail({ERRCODE_INVALID_TEXT_REPRESENTATION,
        text.size() > kMaxTextBytes ? psprintf("invalid %s ID of %zu bytes", form, text.size())
                                    : psprintf("invalid %s ID: \"%s\"", form, show(text)),
        hint});
}

}  // namespace

SQL_FUNCTION(snowflake_to_base32) { return write_id(fcinfo, to_base32); }

SQL_FUNCTION(snowflake_to_base62) { return write_id(fcinfo, to_base62); }

SQL_FUNCTION(snowflake_from_base32) {
  return read_id(fcinfo, from_base32, "base32",
                 "Use 1 to 13 characters of 0-9 and A-Z without U, up to 7ZZZZZZZZZZZZ.");
}

SQL_FUNCTION(snowflake_from_base62) {
  return read_id(fcinfo, from_base62, "base62",
                 "Use 1 to 11 characters of 0-9, A-Z and a-z, up to AzL8n0Y58m7.");
}

SQL_FUNCTION(snowflake_to_uuid) {
  const Layout& layout = layout_or_current(fcinfo, 1);
  const int64_t id = id_arg(fcinfo, 0, layout);
  const std::optional<Uuid> uuid = to_uuid(id, layout);
  if (!uuid) {
    fail({ERRCODE_DATETIME_VALUE_OUT_OF_RANGE,
          psprintf("the time of ID %s, %s, does not fit a UUID", show_number(id),
                   show_time(layout.decode(id).time_ms)),
          "A UUIDv7 holds times from 1970 to the year 10889."});
  }
  PG_RETURN_POINTER(memcpy(palloc(UUID_LEN), uuid->data(), UUID_LEN));
}

SQL_FUNCTION(snowflake_from_uuid) {
  Uuid uuid;
  memcpy(uuid.data(), PG_GETARG_UUID_P(0)->data, UUID_LEN);
  const std::optional<int64_t> id = from_uuid(uuid, layout_or_current(fcinfo, 1));
  if (!id) {
    fail({ERRCODE_INVALID_TEXT_REPRESENTATION,
          psprintf("no ID maps to UUID %s",
                   DatumGetCString(DirectFunctionCall1(uuid_out, PG_GETARG_DATUM(0)))),
          "Use a UUID that snowflake_to_uuid() made, with the same layout."});
  }
  PG_RETURN_INT64(*id);
}

}  // namespace snowflake
