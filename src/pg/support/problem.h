// An error as a value, so that snowflake_check() can report what a call would raise.
#pragma once

#include "pg/support/server.h"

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

[[noreturn, gnu::cold]] inline void fail(const Problem& problem) {
  ereport(ERROR, errcode(problem.sqlstate), errmsg_internal("%s", problem.message),
          problem.detail != nullptr ? errdetail_internal("%s", problem.detail) : 0,
          errhint("%s", problem.hint));
  pg_unreachable();
}

}  // namespace snowflake
