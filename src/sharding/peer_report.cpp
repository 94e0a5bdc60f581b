// Asking another server for its report, for the checks.
#include "core/scanner.h"

#include "generator/catalog/catalog.h"
#include "sharding/peer.h"
#include "support/clock.h"
#include "support/values.h"

namespace snowflake {
namespace {

constexpr int64_t kAnswerTimeoutMs = 60'000;

constexpr const char* kAskVersion = R"(
SET search_path = pg_catalog, pg_temp; SET datestyle = ISO;
SELECT extversion, clock_timestamp() FROM pg_extension WHERE extname = 'snowflake')";
constexpr const char* kAskReport = "SELECT snowflake_internal.peer_report($1::text)";

struct Answer {
  std::optional<Datum> node, version, clock_offset, report;
};

void ask(Peer& peer, const char* conninfo, const char* move, Answer& answer) {
  if (!peer.parse(conninfo)) return;
  answer.node = CStringGetTextDatum(peer.label());
  if (!peer.connect(conninfo, kNoDeadline)) return;

  const int64_t deadline_ms = SystemClock::monotonic_ms() + kAnswerTimeoutMs;
  const TimestampTz asked_at = GetCurrentTimestamp();
  if (!peer.read(PQsendQuery(peer.connection, kAskVersion), deadline_ms)) return;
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
  if (peer.read(was_sent, move == nullptr ? deadline_ms : kNoDeadline) &&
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
  std::optional<Datum> failure;
  PG_TRY();
  {
    ask(peer, conninfo, move, answer);
    if (peer.failure != nullptr) failure = CStringGetTextDatum(peer.failure);
  }
  PG_FINALLY();
  { peer.close(); }
  PG_END_TRY();
  return make_row(fcinfo,
                  {answer.node, answer.version, answer.clock_offset, answer.report, failure});
}

}  // namespace snowflake
