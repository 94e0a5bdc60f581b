// Between the core's values and the server's.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string_view>

#include "core/layout.h"

#include "support/server.h"

namespace snowflake {

inline constexpr int64_t kPostgresEpochMs =
    int64_t{POSTGRES_EPOCH_JDATE - UNIX_EPOCH_JDATE} * SECS_PER_DAY * 1000;

inline TimestampTz to_timestamp(int64_t time_ms) { return (time_ms - kPostgresEpochMs) * 1000; }

// The infinities come out beyond the ends of every layout.
inline int64_t round_down_ms(TimestampTz time) {
  return time / 1000 - (time % 1000 < 0 ? 1 : 0) + kPostgresEpochMs;
}
inline int64_t round_up_ms(TimestampTz time) {
  return round_down_ms(time) + (time % 1000 != 0 ? 1 : 0);
}

inline std::string_view text_arg(FunctionCallInfo fcinfo, int n) {
  const text* value = PG_GETARG_TEXT_PP(n);
  return {VARDATA_ANY(value), VARSIZE_ANY_EXHDR(value)};
}

inline const Layout& layout_arg(FunctionCallInfo fcinfo, int n) {
  return *reinterpret_cast<const Layout*>(PG_GETARG_POINTER(n));
}

Datum layout_datum(const Layout& layout);
Datum interval_datum(int64_t duration_ms);

// For messages. The results are palloc'd.
char* show(std::string_view text);
char* show_number(int64_t number);
char* show_time(int64_t time_ms);
char* show_duration(int64_t duration_ms);
char* show_layout(const Layout& layout);

// Rows of the type that the called function declares. An empty column is NULL.
using Columns = std::initializer_list<std::optional<Datum>>;
Datum make_row(FunctionCallInfo fcinfo, Columns columns);
void add_row(FunctionCallInfo fcinfo, Columns columns);  // after InitMaterializedSRF

}  // namespace snowflake
