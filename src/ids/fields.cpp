// The SQL functions between IDs and their time, shard and sequence.
#include <cmath>  // for utils/date.h

#include "generator/arguments.h"
#include "ids/old_keys.h"

extern "C" {
#include "utils/date.h"
}

namespace snowflake {
namespace {

// Inlined, so that a scan computes only the field that it asks for.
[[gnu::always_inline]] inline Fields decode_arg(FunctionCallInfo fcinfo) {
  const Layout& layout = layout_or_current(fcinfo, 1);
  return layout.decode(id_arg(fcinfo, 0, layout));
}

// A layout in argument n makes the call plain arithmetic.
int64_t first_key_with_time(FunctionCallInfo fcinfo, int n) {
  return PG_NARGS() > n ? INT64_MIN : first_new_key();
}

bool is_old_key(FunctionCallInfo fcinfo) {
  return PG_GETARG_INT64(0) < first_key_with_time(fcinfo, 1);
}

// A negative key has no fields in its bits.
Datum decode_old_key(FunctionCallInfo fcinfo) {
  std::optional<int64_t> shard = spread_shard(PG_GETARG_INT64(0));
  std::optional<Datum> sequence;
  if (PG_GETARG_INT64(0) >= 0) {
    const Fields fields = decode_arg(fcinfo);
    shard = shard.value_or(fields.shard);
    sequence = Int32GetDatum(static_cast<int32>(fields.sequence));
  }
  return make_row(fcinfo,
                  {{},
                   shard ? std::optional{Int32GetDatum(static_cast<int32>(*shard))} : std::nullopt,
                   sequence});
}

struct IdRange {
  int64_t first;
  int64_t last;
};

// Both ends are inclusive, because one past the last ID may not fit a bigint.
IdRange range_args(FunctionCallInfo fcinfo) {
  const Layout& layout = layout_or_current(fcinfo, 2);
  const auto first = layout.first_id(round_up_ms(PG_GETARG_TIMESTAMPTZ(0)));
  const auto stop = layout.first_id(round_up_ms(PG_GETARG_TIMESTAMPTZ(1)));
  if (!first) return {0, -1};
  return {std::max(*first, first_key_with_time(fcinfo, 2)), stop ? *stop - 1 : layout.last_id()};
}

// The first ID after a time, or if `or_at`, at or after it.
std::optional<int64_t> first_id_after(const Layout& layout, TimestampTz time, bool or_at) {
  return layout.first_id(or_at ? round_up_ms(time) : round_down_ms(time) + 1);
}

// Hash partitioning takes hash_combine64(0, hash) modulo the modulus. That adds a constant, and
// taking it away here leaves the shard. Partitions on disk depend on this never changing.
uint64 shard_hash(int64_t id) {
  return static_cast<uint64>(kDefaultLayout.decode(id).shard) - hash_combine64(0, 0);
}

}  // namespace

SQL_FUNCTION(snowflake_decode) {
  if (is_old_key(fcinfo)) [[unlikely]] {
    return decode_old_key(fcinfo);
  }
  const Fields fields = decode_arg(fcinfo);
  return make_row(fcinfo, {TimestampTzGetDatum(to_timestamp(fields.time_ms)),
                           Int32GetDatum(static_cast<int32>(fields.shard)),
                           Int32GetDatum(static_cast<int32>(fields.sequence))});
}

SQL_FUNCTION(snowflake_timestamp) {
  if (is_old_key(fcinfo)) PG_RETURN_NULL();
  PG_RETURN_TIMESTAMPTZ(to_timestamp(decode_arg(fcinfo).time_ms));
}

SQL_FUNCTION(snowflake_shard) {
  const auto spread = PG_NARGS() > 1 ? std::nullopt : spread_shard(PG_GETARG_INT64(0));
  PG_RETURN_INT32(static_cast<int32>(spread ? *spread : decode_arg(fcinfo).shard));
}

SQL_FUNCTION(snowflake_sequence) {
  PG_RETURN_INT32(static_cast<int32>(decode_arg(fcinfo).sequence));
}

SQL_FUNCTION(snowflake_compose) {
  const Layout& layout = layout_or_current(fcinfo, 3);
  const TimestampTz time = PG_GETARG_TIMESTAMPTZ(0);
  const Fields fields{round_down_ms(time), PG_GETARG_INT64(1), PG_GETARG_INT64(2)};
  if (fields.time_ms < layout.epoch_ms || fields.time_ms >= layout.end_ms()) {
    fail({ERRCODE_DATETIME_VALUE_OUT_OF_RANGE,
          psprintf("time %s is outside the layout", timestamptz_to_str(time)),
          psprintf("Use a time from %s and before %s.", show_time(layout.epoch_ms),
                   show_time(layout.end_ms()))});
  }
  if (fields.shard < 0 || fields.shard >= layout.shard_count()) {
    fail(shard_out_of_range(show_number(fields.shard), layout.shard_count()));
  }
  if (fields.sequence < 0 || fields.sequence >= layout.sequence_count()) {
    fail({ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE,
          psprintf("sequence %s is out of range", show_number(fields.sequence)),
          psprintf("Use a sequence from 0 to %s.", show_number(layout.sequence_count() - 1))});
  }
  PG_RETURN_INT64(layout.compose(fields));
}

SQL_FUNCTION(snowflake_first_id) {
  const Layout& layout = layout_or_current(fcinfo, 1);
  PG_RETURN_INT64(
      layout.first_id(round_up_ms(PG_GETARG_TIMESTAMPTZ(0))).value_or(layout.last_id()));
}

SQL_FUNCTION(snowflake_range_first) { PG_RETURN_INT64(range_args(fcinfo).first); }

SQL_FUNCTION(snowflake_range_last) { PG_RETURN_INT64(range_args(fcinfo).last); }

// NULL if the layout has ended by then: one past its last ID may not fit a bigint.
SQL_FUNCTION(snowflake_min_id) {
  // A scan with no lower bound of its own asks this for each row.
  if (TIMESTAMP_IS_NOBEGIN(PG_GETARG_TIMESTAMPTZ(0))) {
    PG_RETURN_INT64(std::max<int64_t>(0, first_key_with_time(fcinfo, 2)));
  }
  const Layout& layout = layout_or_current(fcinfo, 2);
  const auto first = first_id_after(layout, PG_GETARG_TIMESTAMPTZ(0), PG_GETARG_BOOL(1));
  if (!first) PG_RETURN_NULL();
  PG_RETURN_INT64(std::max(*first, first_key_with_time(fcinfo, 2)));
}

SQL_FUNCTION(snowflake_max_id) {
  const Layout& layout = layout_or_current(fcinfo, 2);
  const auto stop = first_id_after(layout, PG_GETARG_TIMESTAMPTZ(0), !PG_GETARG_BOOL(1));
  PG_RETURN_INT64(stop ? *stop - 1 : layout.last_id());
}

// A cast fails on a value that a timestamptz cannot hold, where a comparison does not. These two
// give an infinity, which compares with every ID's time as that value does.
SQL_FUNCTION(snowflake_timestamp_instant) {
  int overflow = 0;
  PG_RETURN_TIMESTAMPTZ(timestamp2timestamptz_opt_overflow(PG_GETARG_TIMESTAMP(0), &overflow));
}

SQL_FUNCTION(snowflake_date_instant) {
  int overflow = 0;
  PG_RETURN_TIMESTAMPTZ(date2timestamptz_opt_overflow(PG_GETARG_DATEADT(0), &overflow));
}

SQL_FUNCTION(snowflake_shard_hash) { PG_RETURN_UINT64(shard_hash(PG_GETARG_INT64(0))); }

SQL_FUNCTION(snowflake_shard_hash_int4) { PG_RETURN_UINT64(shard_hash(PG_GETARG_INT32(0))); }

SQL_FUNCTION(snowflake_shard_hash_int2) { PG_RETURN_UINT64(shard_hash(PG_GETARG_INT16(0))); }

}  // namespace snowflake
