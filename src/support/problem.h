// An error as a value, so that snowflake_check() can report what a call would raise.
#pragma once

#include "support/server.h"

namespace snowflake {

inline constexpr int kClockBehind = MAKE_SQLSTATE('5', '5', 'S', '0', '1');
inline constexpr int kClockJumped = MAKE_SQLSTATE('5', '5', 'S', '0', '2');
inline constexpr int kShardNotOwned = MAKE_SQLSTATE('5', '5', 'S', '0', '3');

struct Problem {
  int sqlstate;
  const char* message;
  const char* hint;
  const char* detail = nullptr;
};

// The defaults are the caller's place, which becomes the error's LOCATION.
[[noreturn, gnu::cold]] inline void fail(const Problem& problem,
                                         const char* file = __builtin_FILE(),
                                         int line = __builtin_LINE(),
                                         const char* function = __builtin_FUNCTION()) {
  errstart(ERROR, TEXTDOMAIN);
  errcode(problem.sqlstate);
  errmsg_internal("%s", problem.message);
  if (problem.detail != nullptr) errdetail_internal("%s", problem.detail);
  errhint("%s", problem.hint);
  errfinish(file, line, function);
  pg_unreachable();
}

[[noreturn]] inline void fail_not_updated() {
  fail({ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
        "extension \"snowflake\" is not the same version as its library",
        "Run ALTER EXTENSION snowflake UPDATE, and connect again."});
}

// A row of snowflake_check(). The status is "ok", "warning" or "error".
struct Finding {
  const char* status;
  const char* detail;
};

inline Finding report(const char* status, const Problem& problem) {
  return {status, problem.detail == nullptr
                      ? psprintf("%s. %s", problem.message, problem.hint)
                      : psprintf("%s. %s %s", problem.message, problem.detail, problem.hint)};
}

}  // namespace snowflake
