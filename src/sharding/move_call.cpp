// What a call of a move's procedures holds across its commits: two connections and a lock. An error
// that ends the call releases them.
#include "core/scanner.h"

#include "sharding/peer.h"
#include "support/clock.h"
#include "support/problem.h"
#include "support/values.h"

extern "C" {
#include "utils/array.h"
}

namespace snowflake {
namespace {

// A role's own settings must not cut a step short, weaken a commit, or log a connection string.
constexpr const char* kSetUp = R"(
SET search_path = pg_catalog, snowflake_internal, pg_temp;
SELECT set_config(name, value, false) FROM pg_settings JOIN (VALUES
    ('statement_timeout', '0'), ('lock_timeout', '0'), ('transaction_timeout', '0'),
    ('idle_session_timeout', '0'), ('idle_in_transaction_session_timeout', '0'),
    ('default_transaction_isolation', 'read committed'), ('datestyle', 'ISO'), ('jit', 'off'),
    ('client_min_messages', 'notice'), ('tcp_keepalives_idle', '10'),
    ('tcp_keepalives_interval', '5'), ('log_parameter_max_length', '0'),
    ('log_parameter_max_length_on_error', '0')) wanted(name, value) USING (name))";

constexpr std::array<std::string_view, 2> kSides{"source", "target"};
std::array<Peer, kSides.size()> peers;
std::optional<LOCKTAG> claim;

void require_superuser() {
  if (superuser()) return;
  fail({ERRCODE_INSUFFICIENT_PRIVILEGE, "permission denied to move shards",
        "Connect as a superuser."});
}

// The server itself releases a session's lock of this kind when a transaction aborts.
void close_at_abort(XactEvent event, void* /*argument*/) {
  if (event != XACT_EVENT_ABORT) return;
  for (Peer& peer : peers) peer.close();
  claim.reset();
}

// The side is the first argument.
Peer& peer_arg(FunctionCallInfo fcinfo) {
  require_superuser();
  const auto* side = std::ranges::find(kSides, text_arg(fcinfo, 0));
  if (side == kSides.end()) elog(ERROR, "expected \"source\" or \"target\"");
  return peers[side - kSides.begin()];
}

int64_t deadline_arg(FunctionCallInfo fcinfo, int n) {
  const TimestampTz deadline = PG_GETARG_TIMESTAMPTZ(n);
  if (TIMESTAMP_IS_NOEND(deadline)) return kNoDeadline;
  return SystemClock::monotonic_ms() + (deadline - GetCurrentTimestamp()) / 1000;
}

// An error of the other server keeps its SQLSTATE, detail and hint, and not its context.
[[noreturn]] void raise_failure(FunctionCallInfo fcinfo, Peer& peer, int sqlstate) {
  const char* side = show(text_arg(fcinfo, 0));
  const auto field = [&](int code) -> const char* {
    const char* value = is_error(peer.result) ? PQresultErrorField(peer.result, code) : nullptr;
    return value != nullptr ? pstrdup(value) : nullptr;
  };
  Problem problem{sqlstate, psprintf("no answer from the %s: %s", side, peer.failure),
                  "Check the connection string and the server, and call the procedure again."};
  if (const char* code = field(PG_DIAG_SQLSTATE); code != nullptr && strlen(code) == 5) {
    const char* hint = field(PG_DIAG_MESSAGE_HINT);
    problem = {MAKE_SQLSTATE(code[0], code[1], code[2], code[3], code[4]),
               psprintf("on the %s: %s", side, peer.failure),
               hint != nullptr ? hint : "Remove the cause, and call the procedure again.",
               field(PG_DIAG_MESSAGE_DETAIL)};
  }
  peer.close();
  fail(problem);
}

// Our own notices tell whom a step is waiting for.
void pass_on_notice(void* side, const PGresult* notice) {
  const char* message = PQresultErrorField(notice, PG_DIAG_MESSAGE_PRIMARY);
  if (message == nullptr || !std::string_view(message).starts_with("snowflake: ")) return;
  HOLD_INTERRUPTS();  // No error may jump out of libpq.
  ereport(NOTICE, errmsg("%s on the %s", message, static_cast<const char*>(side)));
  RESUME_INTERRUPTS();
}

}  // namespace

// The statement that called us has connection strings. This keeps it out of the log's STATEMENT
// lines and of pg_stat_activity. The server sets both anew for the next statement.
SQL_FUNCTION(snowflake_show_activity) {
  require_superuser();
  static std::array<char, 256> activity;
  strlcpy(activity.data(), show(text_arg(fcinfo, 0)), activity.size());
  debug_query_string = activity.data();
  pgstat_report_activity(STATE_RUNNING, activity.data());
  PG_RETURN_VOID();
}

// The server's own error, at the first COMMIT, gives no advice.
SQL_FUNCTION(snowflake_require_no_transaction_block) {
  if (IsTransactionBlock()) {
    fail({ERRCODE_INVALID_TRANSACTION_TERMINATION, "a move cannot run inside a transaction block",
          "Send the CALL by itself, with no BEGIN before it."});
  }
  PG_RETURN_VOID();
}

// Replaces the side's connection. Returns its host, port and database.
SQL_FUNCTION(snowflake_connect_peer) {
  Peer& peer = peer_arg(fcinfo);
  static bool is_listening = false;
  if (!std::exchange(is_listening, true)) RegisterXactCallback(close_at_abort, nullptr);
  peer.close();
  const char* conninfo = show(trim(text_arg(fcinfo, 1)));
  const int64_t deadline_ms = deadline_arg(fcinfo, 2);
  if (!peer.parse(conninfo)) raise_failure(fcinfo, peer, ERRCODE_INVALID_PARAMETER_VALUE);
  if (!peer.connect(conninfo, deadline_ms) ||
      !peer.read(PQsendQuery(peer.connection, kSetUp), deadline_ms)) {
    raise_failure(fcinfo, peer, ERRCODE_CONNECTION_FAILURE);
  }
  PQsetNoticeReceiver(peer.connection, pass_on_notice,
                      const_cast<char*>(kSides[&peer - peers.data()].data()));
  PG_RETURN_TEXT_P(cstring_to_text(peer.label()));
}

// Starts a statement, whose parameters are all text. Without parameters, it may be several.
SQL_FUNCTION(snowflake_send_to_peer) {
  Peer& peer = peer_arg(fcinfo);
  Datum* elements = nullptr;
  bool* nulls = nullptr;
  int count = 0;
  deconstruct_array(PG_GETARG_ARRAYTYPE_P(2), TEXTOID, -1, false, TYPALIGN_INT, &elements, &nulls,
                    &count);
  auto* values = static_cast<const char**>(palloc(sizeof(char*) * count));
  auto* types = static_cast<Oid*>(palloc(sizeof(Oid) * count));
  for (int n = 0; n < count; ++n) {
    values[n] = nulls[n] ? nullptr : TextDatumGetCString(elements[n]);
    types[n] = TEXTOID;
  }
  const char* sql = show(text_arg(fcinfo, 1));
  const int was_sent = count == 0 ? PQsendQuery(peer.connection, sql)
                                  : PQsendQueryParams(peer.connection, sql, count, types, values,
                                                      nullptr, nullptr, 0);
  if (was_sent == 0) {
    peer.read(was_sent, 0);
    raise_failure(fcinfo, peer, ERRCODE_CONNECTION_FAILURE);
  }
  PG_RETURN_VOID();
}

// The first value of the answer, if it has one. A failure closes the connection.
SQL_FUNCTION(snowflake_read_from_peer) {
  Peer& peer = peer_arg(fcinfo);
  if (!peer.read(1, deadline_arg(fcinfo, 1))) {
    raise_failure(fcinfo, peer, ERRCODE_CONNECTION_FAILURE);
  }
  if (PQntuples(peer.result) == 0 || PQgetisnull(peer.result, 0, 0) != 0) PG_RETURN_NULL();
  PG_RETURN_TEXT_P(cstring_to_text(PQgetvalue(peer.result, 0, 0)));
}

// Locks on the catalog of extensions, which the server has no use for. pg_locks shows the number as
// objid.
static LOCKTAG move_lock(uint32 number) {
  LOCKTAG tag;
  SET_LOCKTAG_OBJECT(tag, MyDatabaseId, ExtensionRelationId, number, 1);
  return tag;
}

// Makes this call the only one that works on the move with that lowest shard, until it ends.
SQL_FUNCTION(snowflake_claim_move) {
  require_superuser();
  const LOCKTAG tag = move_lock(PG_GETARG_INT32(0));
  if (LockAcquire(&tag, ExclusiveLock, true, !PG_GETARG_BOOL(1)) == LOCKACQUIRE_NOT_AVAIL) {
    PG_RETURN_BOOL(false);
  }
  claim = tag;
  AcceptInvalidationMessages();
  PG_RETURN_BOOL(true);
}

// Until the transaction ends. The records are functions, so their latest text needs invalidations.
SQL_FUNCTION(snowflake_lock_move_records) {
  require_superuser();
  const LOCKTAG tag = move_lock(PG_UINT32_MAX);
  (void)LockAcquire(&tag, ExclusiveLock, false, false);
  AcceptInvalidationMessages();
  PG_RETURN_VOID();
}

// PL/pgSQL cannot catch an error around a COMMIT. So a cancel is kept pending from before the
// commit of a seal until a block that can take the seal back has begun. Any error ends the
// deferral.
SQL_FUNCTION(snowflake_defer_cancel) {
  require_superuser();
  QueryCancelHoldoffCount = PG_GETARG_BOOL(0) ? 1 : 0;
  CHECK_FOR_INTERRUPTS();
  PG_RETURN_VOID();
}

SQL_FUNCTION(snowflake_end_move_call) {
  require_superuser();
  for (Peer& peer : peers) peer.close();
  if (claim) LockRelease(&*claim, ExclusiveLock, true);
  claim.reset();
  PG_RETURN_VOID();
}

}  // namespace snowflake
