// The SQL function that says what the IDs in a pasted text may be.
#include "core/pasted.h"

#include "generator/arguments.h"
#include "ids/old_keys.h"

namespace snowflake {
namespace {

const char* from_utf8(std::string_view text) {
  return pg_any_to_server(show(text), static_cast<int>(text.size()), PG_UTF8);
}

void report_rounded(int level, std::string_view number) {
  ereport(level, errcode(ERRCODE_INVALID_TEXT_REPRESENTATION),
          errmsg("the ID \"%s\" has lost its last digits", show(number)),
          errdetail("A spreadsheet or a program has turned it into a floating-point number."),
          errhint("Copy it again from its source, and keep it as text."));
}

void add_reading(FunctionCallInfo fcinfo, const Reading& reading, std::string_view excerpt) {
  std::optional<Datum> shard;
  std::optional<Datum> sequence;
  if (reading.fields) {
    shard = Int32GetDatum(static_cast<int32>(reading.fields->shard));
    sequence = Int32GetDatum(static_cast<int32>(reading.fields->sequence));
  }
  add_row(fcinfo, {CStringGetTextDatum(show(reading.format)),
                   TimestampTzGetDatum(to_timestamp(0) + reading.time_us), shard, sequence,
                   CStringGetTextDatum(from_utf8(excerpt))});
}

}  // namespace

SQL_FUNCTION(snowflake_identify) {
  const std::string_view text = as_utf8(text_arg(fcinfo, 0));
  if (text.size() > kMaxTextBytes) {
    fail({ERRCODE_INVALID_TEXT_REPRESENTATION,
          psprintf("a text of %zu bytes is too long to search for IDs", text.size()),
          psprintf("Give the part that has the ID, in %zu bytes at most.", kMaxTextBytes)});
  }
  const Reader reader{catalog().layout, first_new_key(),
                      round_down_ms(GetCurrentStatementStartTimestamp())};
  const PastedIds found = find_ids(text, reader);
  if (!found.rounded.empty()) report_rounded(found.count == 0 ? ERROR : WARNING, found.rounded);

  InitMaterializedSRF(fcinfo, 0);
  for (const Candidate& id : found.all()) {
    const Readings readings = identify(id, reader);
    for (const Reading& reading : readings.all()) add_reading(fcinfo, reading, id.text);
  }
  PG_RETURN_VOID();
}

}  // namespace snowflake
