#include "sharding/peer.h"

#include "core/scanner.h"

#include "support/clock.h"

extern "C" {
#include "mb/pg_wchar.h"
}

namespace snowflake {
namespace {

constexpr int64_t kConnectTimeoutMs = 10'000;

// The others name files or credentials of the server's own account.
constexpr auto kOptionsForAnyRole = std::to_array<std::string_view>(
    {"host", "hostaddr", "port", "dbname", "user", "password", "connect_timeout", "sslmode",
     "sslrootcert", "channel_binding", "application_name", "target_session_attrs"});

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

const char* explain(Exchange outcome, const PGconn* connection) {
  if (outcome == Exchange::late) return "the server did not answer in time";
  return outcome == Exchange::broken ? pchomp(PQerrorMessage(connection)) : nullptr;
}

}  // namespace

const char* Peer::option(std::string_view keyword) const {
  for (const PQconninfoOption* o = options; o->keyword != nullptr; ++o) {
    if (o->keyword == keyword && o->val != nullptr) return o->val;
  }
  return "";
}

const char* Peer::label() const {
  const char* host = option(option("host")[0] != '\0' ? "host" : "hostaddr");
  const char* port = option("port");
  const char* database = option("dbname");
  return psprintf("%s%s%s%s%s", host, *port != '\0' ? ":" : "", port, *database != '\0' ? "/" : "",
                  database);
}

bool Peer::parse(const char* conninfo) {
  if (*conninfo != '\0') options = PQconninfoParse(conninfo, nullptr);
  failure = is_well_formed(*this, conninfo) ? nullptr : "the connection string is not valid";
  return failure == nullptr;
}

bool Peer::connect(const char* conninfo, int64_t deadline_ms) {
  if (!superuser()) failure = borrowed_credentials(*this);
  if (failure != nullptr) return false;
  // Later keys win. The keepalives end a wait for a server that has vanished.
  const std::array<const char*, 7> keys{
      "fallback_application_name", "keepalives_idle", "keepalives_interval",
      "tcp_user_timeout",          "dbname",          "client_encoding"};
  const std::array<const char*, 7> values{"snowflake", "10",     "5",
                                          "60000",     conninfo, GetDatabaseEncodingName()};
  const int64_t seconds = parse_integer(option("connect_timeout")).value_or(0);
  const int64_t timeout_ms =
      seconds > 0 ? std::min<int64_t>(seconds, SECS_PER_DAY) * 1000 : kConnectTimeoutMs;
  deadline_ms = std::min(deadline_ms, SystemClock::monotonic_ms() + timeout_ms);
  connection = PQconnectStartParams(keys.data(), values.data(), 1);
  if (connection != nullptr) ReserveExternalFD();
  failure =
      explain(finish_connecting(connection, {deadline_ms, PG_WAIT_EXTENSION, true}), connection);
  if (failure == nullptr && !superuser() && PQconnectionUsedPassword(connection) == 0) {
    failure = "the server asked for no password, so only a superuser may use it";
  }
  if (failure == nullptr) PQsetnonblocking(connection, 1);
  return failure == nullptr;
}

bool Peer::read(int was_sent, int64_t deadline_ms) {
  const Patience patience{deadline_ms, PG_WAIT_EXTENSION, true};
  PQclear(std::exchange(result, nullptr));
  failure = explain(was_sent == 0 ? Exchange::broken : read_answer(connection, patience, result),
                    connection);
  if (is_error(result)) {
    const char* message = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
    failure = pchomp(message != nullptr ? message : PQerrorMessage(connection));
  }
  return failure == nullptr;
}

void Peer::close() {
  PQclear(result);
  if (connection != nullptr) ReleaseExternalFD();
  PQfinish(connection);
  PQconninfoFree(options);
  *this = {};
}

}  // namespace snowflake
