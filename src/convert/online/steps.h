// What the procedures of an online conversion share.
#pragma once

#include "convert/online/support.h"

namespace snowflake {

// Between these a procedure commits its own transactions, and so no other code runs in them.
void begin_step(FunctionCallInfo fcinfo);
Datum end_step();

// Until the step ends, no other session runs one on the table.
void claim(Oid table);

// pg_stat_activity shows it all the time, and the client gets it now and then.
struct Progress {
  TimestampTz start = GetCurrentTimestamp();
  TimestampTz last_notice = start;

  void tell(const char* text, bool is_news);
};

}  // namespace snowflake
