// Waiting for another server without blocking in libpq, where no signal or deadline would reach us.
// This mirrors libpqsrv_connect_internal() and libpqsrv_get_result_last() in the server's
// libpq-be-fe-helpers.h, which PostgreSQL 14 and 15 lack and which have no deadline.
//
// Only the libraries that link libpq may use it.
#pragma once

#include "support/server.h"

extern "C" {
#include "libpq-fe.h"
}

namespace snowflake {

inline constexpr int64_t kNoDeadline = INT64_MAX;

struct Patience {
  int64_t deadline_ms;  // by the monotonic clock
  uint32_t wait_event;
  // Whether a cancel ends the wait with an error. If not, the process's latch is left as it is.
  bool is_interruptible;
};

enum class Exchange { done, late, broken };  // PQerrorMessage() explains `broken`

// Completes what PQconnectStartParams() began.
Exchange finish_connecting(PGconn* connection, const Patience& patience);

// Sends what is still buffered, and reads to the end of the answer: rows come before the commit,
// which can still fail. `result` becomes the first error, or else the last statement's result. The
// caller clears it, also after a cancel.
Exchange read_answer(PGconn* connection, const Patience& patience, PGresult*& result);

inline bool is_error(const PGresult* result) {
  return result != nullptr && PQresultStatus(result) == PGRES_FATAL_ERROR;
}

}  // namespace snowflake
