#include "ids/date_text.h"

#include "core/scanner.h"

#include "support/values.h"

extern "C" {
#include "utils/datetime.h"
}

namespace snowflake {

// A layout must mean the same in every connection and at every time. So the parser decodes only a
// date with its year first, a time and an offset. Words go by the clock, or by settings.
LayoutFault read_date(std::string_view text, int64_t& time_ms) noexcept {
  std::array<char, MAXDATELEN + MAXDATEFIELDS> room{};
  std::array<char*, MAXDATEFIELDS + 1> fields{};
  std::array<int, MAXDATEFIELDS + 1> types{};
  int count = 0;
  if (ParseDateTime(show(text), room.data(), room.size(), fields.data(), types.data(),
                    MAXDATEFIELDS, &count) != 0 ||
      count == 0 || types[0] != DTK_DATE || !is_digit(*fields[0])) {
    return LayoutFault::bad_epoch;
  }
  if (strspn(fields[0], "0123456789") < 4) return LayoutFault::ambiguous_date;

  const std::string_view last = fields[count - 1];
  const bool names_utc = last == "z" || last == "utc" || last == "gmt";
  if (names_utc) --count;
  for (int n = 1; n < count; ++n) {
    const std::string_view field = fields[n];
    // To the server, 12:00.5 is minutes and seconds.
    const bool is_time = types[n] == DTK_TIME && (field.find('.') == std::string_view::npos ||
                                                  field.find(':') != field.rfind(':'));
    if (!is_time && types[n] != DTK_TZ && field != "t") return LayoutFault::bad_epoch;
  }
  if (types[count - 1] != DTK_TZ) {
    fields[count] = pstrdup("+0");
    types[count++] = DTK_TZ;
  }

  pg_tm parts{};
  fsec_t micros = 0;
  int kind = 0;
  int offset = 0;
  TimestampTz time = 0;
#if PG_VERSION_NUM < 160000
  const int error =
      DecodeDateTime(fields.data(), types.data(), count, &kind, &parts, &micros, &offset);
#else
  DateTimeErrorExtra extra{};
  const int error =
      DecodeDateTime(fields.data(), types.data(), count, &kind, &parts, &micros, &offset, &extra);
#endif
  if (error != 0 && error != DTERR_BAD_FORMAT) return LayoutFault::impossible_date;
  if (error != 0 || micros % 1000 != 0 || (names_utc && offset != 0)) return LayoutFault::bad_epoch;
  if (tm2timestamp(&parts, micros, &offset, &time) != 0) return LayoutFault::epoch_out_of_range;
  time_ms = time / 1000 + int64_t{POSTGRES_EPOCH_JDATE - UNIX_EPOCH_JDATE} * SECS_PER_DAY * 1000;
  return LayoutFault::none;
}

}  // namespace snowflake
