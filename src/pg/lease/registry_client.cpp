#include "pg/lease/registry_client.h"

#include <array>

#include "core/scanner.h"

#include "pg/support/clock.h"
#include "pg/support/settings.h"
#include "pg/support/values.h"

namespace snowflake {
namespace {

constexpr int64_t kAnswerTimeoutMs = 3000;

// With statement_timeout, requests that we gave up on do not pile up behind a lock.
constexpr const char* kSetUp =
    "SET statement_timeout = '2500ms'; SET default_transaction_isolation = 'read committed';"
    "SELECT pg_catalog.format('SELECT * FROM %I.snowflake_lease($1::pg_catalog.uuid, "
    "$2::pg_catalog.text, $3::bigint, $4::pg_catalog.int4multirange, $5::boolean, $6::bigint, "
    "$7::bigint, $8::bigint)', n.nspname) FROM pg_catalog.pg_extension e "
    "JOIN pg_catalog.pg_namespace n ON n.oid OPERATOR(pg_catalog.=) e.extnamespace "
    "WHERE e.extname OPERATOR(pg_catalog.=) 'snowflake'";

PGconn* connection = nullptr;
std::array<char, 512> lease_query;
std::array<char, 256> last_failure;  // empty while all is well

// An outage is logged once, not once a second.
void give_up(const char* cause) {
  if (strncmp(last_failure.data(), cause, last_failure.size() - 1) != 0) {
    strlcpy(last_failure.data(), cause, last_failure.size());
    ereport(WARNING, errcode(ERRCODE_CONNECTION_FAILURE),
            errmsg("snowflake could not renew its leases: %s", pchomp(cause)));
  }
  PQfinish(connection);
  connection = nullptr;
}

bool wait_for_answer(int64_t deadline_ms) {
  for (;;) {
    const int unsent = PQflush(connection);
    if (unsent < 0 || PQconsumeInput(connection) == 0 || PQisBusy(connection) == 0) return true;
    const int64_t left_ms = deadline_ms - SystemClock::monotonic_ms();
    if (left_ms <= 0) return false;
    const int events = WL_SOCKET_READABLE | (unsent > 0 ? WL_SOCKET_WRITEABLE : 0);
    (void)WaitLatchOrSocket(nullptr, events | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH,
                            PQsocket(connection), left_ms, wait_event(Wait::registry));
  }
}

// The rows of the last statement. They come before the commit, which can still fail, so this
// reads to the end.
PGresult* read_answer(int was_sent) {
  const int64_t deadline_ms = SystemClock::monotonic_ms() + kAnswerTimeoutMs;
  PGresult* answer = nullptr;
  const char* failure = was_sent != 0 ? nullptr : PQerrorMessage(connection);
  while (failure == nullptr) {
    if (!wait_for_answer(deadline_ms)) {
      failure = "the registry did not answer in time";
    } else if (PQstatus(connection) != CONNECTION_OK) {
      failure = PQerrorMessage(connection);
    } else if (PGresult* next = PQgetResult(connection)) {
      PQclear(answer);
      answer = next;
      if (PQresultStatus(answer) == PGRES_FATAL_ERROR) failure = PQresultErrorMessage(answer);
    } else {
      return answer;
    }
  }
  give_up(failure);
  PQclear(answer);
  return nullptr;
}

// libpq's complaints quote the part that it could not read, which may be part of a password. So
// may a host, port or database name from a URI whose password has an unescaped @ or /.
bool is_well_formed(const char* conninfo) {
  PQconninfoOption* options = PQconninfoParse(conninfo, nullptr);
  if (options == nullptr) return false;
  bool is_sound = true;
  if (Scanner uri{conninfo}; uri.take("postgres://") || uri.take("postgresql://")) {
    uri.take_while([](char c) { return c != '@' && c != '/'; });
    uri.take("@");
    is_sound = uri.rest.substr(0, uri.rest.find('?')).find('@') == std::string_view::npos;
  }
  PQconninfoFree(options);
  return is_sound;
}

void connect() {
  if (!is_well_formed(settings.registry)) {
    return give_up("snowflake.registry is not a valid connection string");
  }
  // Only the blocking call gives each of several hosts its own timeout. Later keys win.
  const std::array<const char*, 5> keys{"connect_timeout", "target_session_attrs",
                                        "fallback_application_name", "dbname", nullptr};
  const std::array<const char*, 5> values{"2", "read-write", "snowflake", settings.registry,
                                          nullptr};
  connection = PQconnectdbParams(keys.data(), values.data(), 1);
  if (PQstatus(connection) != CONNECTION_OK || PQsetnonblocking(connection, 1) != 0) {
    return give_up(PQerrorMessage(connection));
  }
  PGresult* answer = read_answer(PQsendQuery(connection, kSetUp));
  if (answer == nullptr) return;
  if (PQntuples(answer) == 1) {
    strlcpy(lease_query.data(), PQgetvalue(answer, 0, 0), lease_query.size());
  } else {
    give_up("the registry's database does not have the snowflake extension");
  }
  PQclear(answer);
}

const char* as_multirange(const ShardSet& shards) {
  StringInfoData text;
  initStringInfo(&text);
  for (int first = 0; first < kMaxShards; ++first) {
    if (!shards[first]) continue;
    int stop = first;
    while (stop < kMaxShards && shards[stop]) ++stop;
    appendStringInfo(&text, "%s[%d,%d)", text.len > 0 ? "," : "", first, stop);
    first = stop;
  }
  return psprintf("{%s}", text.data);
}

LeaseRow read_row(const PGresult* answer, int row) {
  const auto number = [&](int column) {
    return parse_integer(PQgetvalue(answer, row, column)).value_or(0);
  };
  const char* held_by = PQgetisnull(answer, row, 7) != 0 ? nullptr : PQgetvalue(answer, row, 7);
  return {std::max<int64_t>(number(0), 0),
          std::min(number(1), kMaxShards - 1),
          number(2),
          number(3),
          number(4),
          number(5),
          number(6),
          held_by == nullptr ? nullptr : pstrdup(held_by)};
}

}  // namespace

bool is_connected_to_registry() { return connection != nullptr; }

std::optional<std::span<LeaseRow>> ask_registry(const LeaseRequest& request) {
  if (connection == nullptr) connect();
  if (connection == nullptr) return std::nullopt;

  const std::array<const char*, 8> arguments{request.holder_id,
                                             request.holder_name,
                                             show_number(request.number),
                                             as_multirange(*request.shards),
                                             request.pick_one ? "true" : "false",
                                             show_number(settings.lease_period_ms),
                                             show_number(SystemClock::wall_ms()),
                                             show_number(request.issued_below_ms)};
  PGresult* answer = read_answer(PQsendQueryParams(connection, lease_query.data(), arguments.size(),
                                                   nullptr, arguments.data(), nullptr, nullptr, 0));
  if (answer == nullptr) return std::nullopt;

  const int count = PQntuples(answer);
  auto* rows = static_cast<LeaseRow*>(palloc(count * sizeof(LeaseRow)));
  for (int row = 0; row < count; ++row) rows[row] = read_row(answer, row);
  PQclear(answer);

  if (last_failure[0] != '\0') ereport(LOG, errmsg("snowflake has reached the registry again"));
  last_failure[0] = '\0';
  return std::span(rows, count);
}

}  // namespace snowflake
