// Asking another server for its report, on behalf of a role that may be no superuser.
#include "core/scanner.h"

#include "generator/catalog/catalog.h"
#include "support/clock.h"
#include "support/values.h"

extern "C" {
#include "libpq-fe.h"
#include "mb/pg_wchar.h"
}

namespace snowflake {
namespace {

constexpr int64_t kConnectTimeoutMs = 10'000;
constexpr int64_t kAnswerTimeoutMs = 60'000;

// The others name files or credentials of the server's own account.
constexpr auto kOptionsForAnyRole = std::to_array<std::string_view>(
    {"host", "hostaddr", "port", "dbname", "user", "password", "connect_timeout", "sslmode",
     "sslrootcert", "channel_binding", "application_name", "target_session_attrs"});

constexpr const char* kAskVersion = R"(
SET search_path = pg_catalog, pg_temp; SET datestyle = ISO;
SELECT extversion, clock_timestamp() FROM pg_extension WHERE extname = 'snowflake')";
constexpr const char* kAskReport = "SELECT snowflake_internal.peer_report($1::text)";

struct Peer {
  PQconninfoOption* options;
  PGconn* connection;
  PGresult* result;
  const char* failure;

  const char* option(std::string_view keyword) const {
    for (const PQconninfoOption* o = options; o->keyword != nullptr; ++o) {
      if (o->keyword == keyword && o->val != nullptr) return o->val;
    }
    return "";
  }
};

struct Answer {
  std::optional<Datum> node, version, clock_offset, report;
};

// A slip of the hand can put a password into another option, which messages would then quote: a
// lost space or value before "password=", or in a URI a lost host, or an @ or / that is not
// escaped.
bool is_well_formed(const Peer& peer, std::string_view conninfo) {
  if (peer.options == nullptr) return false;
  for (const PQconninfoOption* o = peer.options; o->keyword != nullptr; ++o) {
    if (o->val == nullptr || std::string_view(o->keyword).ends_with("password")) continue;
    if (strstr(o->val, "password=") != nullptr) return false;
  }
  const char* port = peer.option("port");
  if (port[strspn(port, "0123456789,")] != '\0') return false;
  Scanner uri{conninfo};
  if (!uri.take("postgres://") && !uri.take("postgresql://")) return true;
  uri.take_while([](char c) { return c != '@' && c != '/'; });
  uri.take("@");
  return uri.rest.substr(0, uri.rest.find('?')).find('@') == std::string_view::npos;
}

const char* borrowed_credentials(const Peer& peer) {
  for (const PQconninfoOption* o = peer.options; o->keyword != nullptr; ++o) {
    if (o->val != nullptr && std::ranges::count(kOptionsForAnyRole, o->keyword) == 0) {
      return psprintf("only a superuser may use the option \"%s\"", o->keyword);
    }
  }
  if (peer.option("password")[0] != '\0') return nullptr;
  return "a role that is no superuser must give a password in the connection string";
}

bool await(Peer& peer, int socket_event, int64_t deadline_ms) {
  for (;;) {
    const int64_t left_ms = std::min<int64_t>(deadline_ms - SystemClock::monotonic_ms(), 1000);
    if (left_ms <= 0) {
      peer.failure = "the server did not answer in time";
      return false;
    }
    const int events =
        WaitLatchOrSocket(MyLatch, socket_event | WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH,
                          PQsocket(peer.connection), left_ms, PG_WAIT_EXTENSION);
    ResetLatch(MyLatch);
    CHECK_FOR_INTERRUPTS();
    if ((events & socket_event) != 0) return true;
  }
}

bool connect(Peer& peer, const char* conninfo) {
  const std::array<const char*, 4> keys{"fallback_application_name", "dbname", "client_encoding"};
  const std::array<const char*, 4> values{"snowflake", conninfo, GetDatabaseEncodingName()};
  const int64_t seconds = parse_integer(peer.option("connect_timeout")).value_or(0);
  const int64_t deadline_ms =
      SystemClock::monotonic_ms() +
      (seconds > 0 ? std::min<int64_t>(seconds, SECS_PER_DAY) * 1000 : kConnectTimeoutMs);
  peer.connection = PQconnectStartParams(keys.data(), values.data(), 1);
  PostgresPollingStatusType state = PGRES_POLLING_WRITING;
  while (state != PGRES_POLLING_OK && PQstatus(peer.connection) != CONNECTION_BAD) {
    const int event = state == PGRES_POLLING_READING ? WL_SOCKET_READABLE : WL_SOCKET_WRITEABLE;
    if (!await(peer, event, deadline_ms)) return false;
    state = PQconnectPoll(peer.connection);
  }
  if (PQstatus(peer.connection) != CONNECTION_OK) {
    peer.failure = pchomp(PQerrorMessage(peer.connection));
  } else if (!superuser() && PQconnectionUsedPassword(peer.connection) == 0) {
    peer.failure = "the server asked for no password, so only a superuser may use it";
  }
  return peer.failure == nullptr;
}

// Leaves the last statement's result in the peer.
bool read_result(Peer& peer, int was_sent, int64_t deadline_ms) {
  while (was_sent != 0 && PQconsumeInput(peer.connection) != 0) {
    if (PQisBusy(peer.connection) != 0) {
      if (!await(peer, WL_SOCKET_READABLE, deadline_ms)) return false;
      continue;
    }
    PGresult* next = PQgetResult(peer.connection);
    if (next == nullptr) return true;
    PQclear(std::exchange(peer.result, next));
    if (const char* error = PQresultErrorField(next, PG_DIAG_MESSAGE_PRIMARY)) {
      peer.failure = pstrdup(error);
      return false;
    }
  }
  peer.failure = pchomp(PQerrorMessage(peer.connection));
  return false;
}

void ask(Peer& peer, const char* conninfo, const char* move, Answer& answer) {
  if (!is_well_formed(peer, conninfo)) {
    peer.failure = "the connection string is not valid";
    return;
  }
  const char* host = peer.option(peer.option("host")[0] != '\0' ? "host" : "hostaddr");
  const char* port = peer.option("port");
  const char* database = peer.option("dbname");
  answer.node = CStringGetTextDatum(psprintf("%s%s%s%s%s", host, *port != '\0' ? ":" : "", port,
                                             *database != '\0' ? "/" : "", database));
  if (!superuser()) peer.failure = borrowed_credentials(peer);
  if (peer.failure != nullptr || !connect(peer, conninfo)) return;

  const int64_t deadline_ms = SystemClock::monotonic_ms() + kAnswerTimeoutMs;
  const TimestampTz asked_at = GetCurrentTimestamp();
  if (!read_result(peer, PQsendQuery(peer.connection, kAskVersion), deadline_ms)) return;
  if (PQntuples(peer.result) != 1 || PQnfields(peer.result) != 2) {
    peer.failure = "the extension is not installed";
    return;
  }
  const TimestampTz answered_at = GetCurrentTimestamp();
  const TimestampTz its_time = DatumGetTimestampTz(
      OidInputFunctionCall(F_TIMESTAMPTZ_IN, PQgetvalue(peer.result, 0, 1), InvalidOid, -1));
  // The least that the time which the question took cannot explain.
  answer.clock_offset =
      interval_datum((its_time - std::min(std::max(its_time, asked_at), answered_at)) / 1000);
  const std::string_view version = PQgetvalue(peer.result, 0, 0);
  answer.version = CStringGetTextDatum(show(version));
  // They have no such schema, so one of that name would be somebody else's.
  if (version == "1.0" || version == "1.1") {
    peer.failure = "run ALTER EXTENSION snowflake UPDATE to have this node checked";
    return;
  }
  // The report on a move reads whole tables.
  const int was_sent =
      PQsendQueryParams(peer.connection, kAskReport, 1, nullptr, &move, nullptr, nullptr, 0);
  if (read_result(peer, was_sent, move == nullptr ? deadline_ms : INT64_MAX) &&
      PQntuples(peer.result) == 1) {
    answer.report = OidInputFunctionCall(F_JSONB_IN, PQgetvalue(peer.result, 0, 0), InvalidOid, -1);
  }
}

// One grant serves both public functions, and a direct call gets nothing without it.
void require_grant() {
  const Oid argument = TEXTARRAYOID;
  const Oid function = GetSysCacheOid3(
      PROCNAMEARGSNSP, Anum_pg_proc_oid, CStringGetDatum("snowflake_check_cluster"),
      PointerGetDatum(buildoidvector(&argument, 1)), ObjectIdGetDatum(unchecked_catalog().schema));
  if (object_aclcheck(ProcedureRelationId, function, GetUserId(), ACL_EXECUTE) != ACLCHECK_OK) {
    fail({ERRCODE_INSUFFICIENT_PRIVILEGE, "permission denied to connect to other servers",
          "It takes EXECUTE on snowflake_check_cluster(text[])."});
  }
}

}  // namespace

SQL_FUNCTION(snowflake_ask_peer) {
  require_grant();
  const char* conninfo = PG_ARGISNULL(0) ? "" : show(trim(text_arg(fcinfo, 0)));
  const char* move = PG_ARGISNULL(1) ? nullptr : show(text_arg(fcinfo, 1));
  auto& peer = *static_cast<Peer*>(palloc0(sizeof(Peer)));
  Answer answer;
  if (*conninfo != '\0') peer.options = PQconninfoParse(conninfo, nullptr);
  ReserveExternalFD();
  PG_TRY();
  { ask(peer, conninfo, move, answer); }
  PG_FINALLY();
  {
    PQclear(peer.result);
    PQfinish(peer.connection);
    PQconninfoFree(peer.options);
    ReleaseExternalFD();
  }
  PG_END_TRY();
  std::optional<Datum> failure;
  if (peer.failure != nullptr) failure = CStringGetTextDatum(peer.failure);
  return make_row(fcinfo,
                  {answer.node, answer.version, answer.clock_offset, answer.report, failure});
}

}  // namespace snowflake
