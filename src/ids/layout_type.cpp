// The SQL type snowflake_layout.
#include "core/generator.h"
#include "core/layout_text.h"
#include "core/scanner.h"

#include "generator/arguments.h"
#include "generator/catalog/stored.h"
#include "ids/date_text.h"

namespace snowflake {
namespace {

constexpr const char* kExampleHint =
    "Write a preset, keys, or both, as in 'instagram epoch=2020-01-01'.";
constexpr const char* kEpochHint =
    "Write an epoch as 2020-01-31, as 2020-01-31T12:00:00.000+08:00, or as Unix milliseconds.";

const char* presets_hint() {
  const char* names = show(kPresets[0].name);
  for (size_t i = 1; i < kPresets.size(); ++i) {
    names = psprintf("%s, %s", names, show(kPresets[i].name));
  }
  return psprintf("The presets are %s.", names);
}

struct Explanation {
  const char* cause;
  const char* hint;
};

Explanation explain(const ParsedLayout& parsed) {
  const char* part =
      pg_any_to_server(show(parsed.culprit), static_cast<int>(parsed.culprit.size()), PG_UTF8);
  const Layout& layout = parsed.layout;
  switch (parsed.fault) {
    case LayoutFault::none:
    case LayoutFault::empty:
      break;
    case LayoutFault::too_long:
      return {psprintf("the text is longer than %zu bytes", kMaxTextBytes), kExampleHint};
    case LayoutFault::unknown_preset:
      return {psprintf("unknown preset \"%s\"", part), presets_hint()};
    case LayoutFault::second_preset:
      return {psprintf("\"%s\" is a second preset", part), "Name one preset at most."};
    case LayoutFault::unknown_key:
      return {psprintf("unknown key \"%s\"", part),
              "The keys are time, shard and sequence, which take numbers of bits, and tick, epoch "
              "and lowest."};
    case LayoutFault::repeated_key:
      return {psprintf("key \"%s\" is repeated", part), "Give each key once."};
    case LayoutFault::missing_value:
      return {psprintf("key \"%s\" has no value", part), kExampleHint};
    case LayoutFault::bad_width:
      return {psprintf("\"%s\" is not a number of bits that the field can have", part),
              "time takes 1 to 64 bits; shard and sequence take 0 to 31."};
    case LayoutFault::unclear_widths:
      return {psprintf("\"%s\" does not say which field has which width", part),
              "Name the fields, as in 'time=41 shard=10 sequence=12'. Leave out a sign bit, and "
              "add a datacenter's bits to the shard's."};
    case LayoutFault::lone_datacenter:
      return {psprintf("a datacenter of \"%s\" bits is only a part of the shard", part),
              "Give worker as well, or give all the bits as shard."};
    case LayoutFault::too_many_bits:
      return {
          psprintf("time=%d shard=%d sequence=%d is too many bits: %d", layout.time_bits,
                   layout.shard_bits, layout.sequence_bits, layout.time_bits + layout.low_bits()),
          "Use 64 bits at most. A field that you do not name has the preset's width."};
    case LayoutFault::bad_tick:
      return {psprintf("\"%s\" is not a tick", part), "Use 1ms to 1000ms, or 1s."};
    case LayoutFault::bad_lowest:
      return {psprintf("\"%s\" cannot be the lowest field", part), "Use sequence or shard."};
    case LayoutFault::bad_epoch:
      return {psprintf("epoch \"%s\" is not an ISO date or time", part), kEpochHint};
    case LayoutFault::impossible_date:
      return {psprintf("epoch \"%s\" is an impossible date or time", part), kEpochHint};
    case LayoutFault::ambiguous_date:
      return {psprintf("epoch \"%s\" is ambiguous", part), kEpochHint};
    case LayoutFault::packed_date:
      return {psprintf("epoch \"%s\" could be a date or a Unix time", part),
              "Write it as a date with its punctuation, as in 2020-01-31T12:00:00."};
    case LayoutFault::epoch_in_seconds:
      return {psprintf("epoch \"%s\" looks like Unix seconds", part),
              "Use Unix milliseconds, which have three more digits, or a date like 2020-01-31."};
    case LayoutFault::epoch_out_of_range:
      return {psprintf("epoch \"%s\" is outside the years 1 to 9999", part), kEpochHint};
  }
  return {"the text is empty", kExampleHint};
}

}  // namespace

SQL_FUNCTION(snowflake_layout_in) {
  const ParsedLayout parsed = parse_layout(as_utf8(PG_GETARG_CSTRING(0)), read_date);
  if (parsed.fault != LayoutFault::none) {
    const Explanation why = explain(parsed);
    fail(
        {ERRCODE_INVALID_TEXT_REPRESENTATION, psprintf("invalid layout: %s", why.cause), why.hint});
  }
  return layout_datum(parsed.layout);
}

SQL_FUNCTION(snowflake_layout_out) { PG_RETURN_CSTRING(show_layout(layout_arg(fcinfo, 0))); }

SQL_FUNCTION(snowflake_layout_recv) {
  auto* in = reinterpret_cast<StringInfo>(PG_GETARG_POINTER(0));
  Layout layout{};
  layout.epoch_ms = pq_getmsgint64(in);
  layout.tick_ms = pq_getmsgint(in, 2);
  layout.time_bits = pq_getmsgbyte(in);
  layout.shard_bits = pq_getmsgbyte(in);
  layout.sequence_bits = pq_getmsgbyte(in);
  const int shard_lowest = pq_getmsgbyte(in);
  layout.shard_lowest = shard_lowest == 1;
  if (shard_lowest > 1 || !layout.is_valid()) {
    fail({ERRCODE_INVALID_BINARY_REPRESENTATION, "invalid layout in binary form",
          "Send the bytes that snowflake_layout_send() gives, or send the layout as text."});
  }
  return layout_datum(layout);
}

SQL_FUNCTION(snowflake_layout_send) {
  const Layout& layout = layout_arg(fcinfo, 0);
  StringInfoData out;
  pq_begintypsend(&out);
  pq_sendint64(&out, layout.epoch_ms);
  pq_sendint16(&out, layout.tick_ms);
  pq_sendint8(&out, layout.time_bits);
  pq_sendint8(&out, layout.shard_bits);
  pq_sendint8(&out, layout.sequence_bits);
  pq_sendint8(&out, layout.shard_lowest ? 1 : 0);
  PG_RETURN_BYTEA_P(pq_endtypsend(&out));
}

SQL_FUNCTION(snowflake_layout_eq) {
  PG_RETURN_BOOL(layout_arg(fcinfo, 0) == layout_arg(fcinfo, 1));
}

SQL_FUNCTION(snowflake_layout_ne) {
  PG_RETURN_BOOL(layout_arg(fcinfo, 0) != layout_arg(fcinfo, 1));
}

SQL_FUNCTION(snowflake_layout_hash) {
  PG_RETURN_UINT32(static_cast<uint32>(fingerprint(layout_arg(fcinfo, 0))));
}

SQL_FUNCTION(snowflake_layout_info) {
  const Layout& layout = layout_arg(fcinfo, 0);
  return make_row(fcinfo, {Int64GetDatum(layout.shard_count()),
                           Int64GetDatum(Grid::of(layout).per_tick * 1000 / layout.tick_ms),
                           TimestampTzGetDatum(to_timestamp(layout.end_ms()))});
}

SQL_FUNCTION(snowflake_presets) {
  InitMaterializedSRF(fcinfo, 0);
  for (const Preset& preset : kPresets) {
    add_row(fcinfo, {CStringGetTextDatum(show(preset.name)), layout_datum(preset.layout)});
  }
  PG_RETURN_VOID();
}

}  // namespace snowflake
