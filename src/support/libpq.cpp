#include "support/libpq.h"

#include "support/clock.h"

namespace snowflake {
namespace {

// False at the deadline.
bool await_socket(PGconn* connection, int socket_events, const Patience& patience) {
  constexpr int64_t kLongestNapMs = 1000;
  const int other_events =
      WL_TIMEOUT | WL_EXIT_ON_PM_DEATH | (patience.is_interruptible ? WL_LATCH_SET : 0);
  for (;;) {
    const int64_t left_ms = patience.deadline_ms - SystemClock::monotonic_ms();
    if (left_ms <= 0) return false;
    // libpq may change sockets while it connects, so the socket is looked up each time.
    const int events =
        WaitLatchOrSocket(MyLatch, socket_events | other_events, PQsocket(connection),
                          std::min(left_ms, kLongestNapMs), patience.wait_event);
    if (patience.is_interruptible) {
      ResetLatch(MyLatch);
      CHECK_FOR_INTERRUPTS();
    }
    if ((events & socket_events) != 0) return true;
  }
}

}  // namespace

Exchange finish_connecting(PGconn* connection, const Patience& patience) {
  // libpq's manual says to start as if the last poll had asked for a write.
  PostgresPollingStatusType state = PGRES_POLLING_WRITING;
  while (state != PGRES_POLLING_OK && PQstatus(connection) != CONNECTION_BAD) {
    const int event = state == PGRES_POLLING_READING ? WL_SOCKET_READABLE : WL_SOCKET_WRITEABLE;
    if (!await_socket(connection, event, patience)) return Exchange::late;
    state = PQconnectPoll(connection);
  }
  return PQstatus(connection) == CONNECTION_OK ? Exchange::done : Exchange::broken;
}

Exchange read_answer(PGconn* connection, const Patience& patience, PGresult*& result) {
  PQclear(std::exchange(result, nullptr));
  for (;;) {
    const int unsent = PQflush(connection);
    if (unsent < 0 || PQconsumeInput(connection) == 0) return Exchange::broken;
    if (PQisBusy(connection) != 0) {
      const int events = WL_SOCKET_READABLE | (unsent > 0 ? WL_SOCKET_WRITEABLE : 0);
      if (!await_socket(connection, events, patience)) return Exchange::late;
    } else if (PGresult* next = PQgetResult(connection)) {
      PQclear(is_error(result) ? next : std::exchange(result, next));
    } else {
      return PQstatus(connection) == CONNECTION_OK ? Exchange::done : Exchange::broken;
    }
  }
}

}  // namespace snowflake
