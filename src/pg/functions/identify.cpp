// The SQL function that says what a pasted ID may be.
#include "core/identify.h"

#include "core/scanner.h"

#include "pg/functions/arguments.h"

namespace snowflake {

SQL_FUNCTION(snowflake_identify) {
  const std::string_view text = text_arg(fcinfo, 0);
  if (text.size() > kMaxTextBytes) {
    fail({ERRCODE_INVALID_TEXT_REPRESENTATION, psprintf("invalid ID of %zu bytes", text.size()),
          psprintf("Give one ID, in %zu bytes at most.", kMaxTextBytes)});
  }
  const Readings readings =
      identify(as_utf8(text), catalog().layout, round_down_ms(GetCurrentStatementStartTimestamp()));

  InitMaterializedSRF(fcinfo, 0);
  for (const auto& [format, time_us, fields] : readings.all()) {
    std::optional<Datum> shard;
    std::optional<Datum> sequence;
    if (fields) {
      shard = Int32GetDatum(static_cast<int32>(fields->shard));
      sequence = Int32GetDatum(static_cast<int32>(fields->sequence));
    }
    add_row(fcinfo, {CStringGetTextDatum(show(format)),
                     TimestampTzGetDatum(to_timestamp(0) + time_us), shard, sequence});
  }
  PG_RETURN_VOID();
}

}  // namespace snowflake
