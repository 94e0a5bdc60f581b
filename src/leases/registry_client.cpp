#include "leases/registry_client.h"

#include "core/scanner.h"
#include "core/shard_list.h"

#include "generator/settings/settings.h"
#include "leases/registry_rows.h"
#include "support/clock.h"
#include "support/libpq.h"
#include "support/shard_sets.h"
#include "support/values.h"

namespace snowflake {
namespace {

constexpr int64_t kAnswerTimeoutMs = 3000;
constexpr int64_t kSplitCheckIntervalMs = 5000;

// With statement_timeout, requests that we gave up on do not pile up behind a lock.
//
// The result is the lease query. The schema's owner could rename it, and put a function of its own
// under the old name. The query then divides by zero, as it is planned and before anything is run.
constexpr const char* kSetUp = R"(
SET search_path = pg_catalog, pg_temp; SET client_min_messages = warning;
SET statement_timeout = '2500ms'; SET default_transaction_isolation = 'read committed';
SELECT format('SELECT l.* FROM int4div(1, (%L::regprocedure = %s::oid)::integer),
                   %I.snowflake_lease($1::uuid, $2::text, $3::bigint, $4::int4multirange,
                                      $5::boolean, $6::bigint, $7::bigint, $8::bigint) l',
              p.oid::regprocedure, p.oid, n.nspname)
FROM pg_extension e
JOIN pg_depend d ON d.refclassid = 'pg_extension'::regclass AND d.refobjid = e.oid
JOIN pg_proc p ON d.classid = 'pg_proc'::regclass AND d.objid = p.oid AND d.deptype = 'e'
JOIN pg_namespace n ON n.oid = p.pronamespace
WHERE e.extname = 'snowflake' AND p.proname = 'snowflake_lease')";

// Whether commits wait for no standby, and whether there is one that could be promoted. A backup
// streams too, and through a temporary slot.
constexpr const char* kCanSplit = R"(
SELECT current_setting('synchronous_standby_names') = ''
           OR current_setting('synchronous_commit') = 'local',
       EXISTS (SELECT FROM pg_replication_slots WHERE slot_type = 'physical' AND NOT temporary)
           OR EXISTS (SELECT pid FROM pg_stat_replication WHERE application_name <> 'pg_basebackup'
                      EXCEPT SELECT active_pid FROM pg_replication_slots WHERE slot_type = 'logical'))";

constexpr const char* kSplitWarning =
    "the registry has a standby that its commits do not wait for. If that is promoted while the "
    "primary runs on, both can grant one shard. Make its replication synchronous, use etcd, or set "
    "snowflake.registry_may_split";

PGconn* connection = nullptr;
std::array<char, 1024> lease_query;
const char* failure = nullptr;  // of this request
bool can_split = false;
int64_t next_split_check_ms = 0;

void give_up(const char* cause) {
  failure = pchomp(cause);
  PQfinish(connection);
  connection = nullptr;
}

// A commit whose wait for the standby is cancelled succeeds, with only a warning. That has no
// SQLSTATE of its own, so it is known by the server function that raises it, in syncrep.c. If that
// function were renamed, such a grant would pass for a safe one; the test registry_failover
// notices.
void note_warning(void* /*argument*/, const PGresult* notice) {
  const char* source = PQresultErrorField(notice, PG_DIAG_SOURCE_FUNCTION);
  if (source != nullptr && strcmp(source, "SyncRepWaitForLSN") == 0) {
    failure = "the registry's standby may not have the grant";
  }
}

const char* error_in(const PGresult* result) {
  const char* state = PQresultErrorField(result, PG_DIAG_SQLSTATE);
  return state != nullptr && strcmp(state, "22012") == 0 ? "the registry's schema was renamed"
                                                         : PQresultErrorMessage(result);
}

// The rows of the last statement, or null. The worker's latch is for reloads, and is left alone.
PGresult* answer_to(int was_sent) {
  const Patience patience{SystemClock::monotonic_ms() + kAnswerTimeoutMs,
                          wait_event(Wait::registry), false};
  PGresult* answer = nullptr;
  const Exchange outcome =
      was_sent == 0 ? Exchange::broken : read_answer(connection, patience, answer);
  if (is_error(answer)) {
    failure = error_in(answer);
  } else if (outcome == Exchange::late) {
    failure = "the registry did not answer in time";
  } else if (outcome == Exchange::broken) {
    failure = PQerrorMessage(connection);
  }
  if (failure == nullptr) return answer;
  give_up(failure);
  PQclear(answer);
  return nullptr;
}

void connect() {
  // Only the blocking call gives each of several hosts its own timeout. Later keys win.
  const std::array<const char*, 5> keys{"connect_timeout", "target_session_attrs",
                                        "fallback_application_name", "dbname", nullptr};
  const std::array<const char*, 5> values{"2", "read-write", "snowflake", settings.registry,
                                          nullptr};
  connection = PQconnectdbParams(keys.data(), values.data(), 1);
  if (PQstatus(connection) != CONNECTION_OK || PQsetnonblocking(connection, 1) != 0) {
    return give_up(PQerrorMessage(connection));
  }
  PQsetNoticeReceiver(connection, note_warning, nullptr);
  next_split_check_ms = 0;
  PGresult* answer = answer_to(PQsendQuery(connection, kSetUp));
  if (answer == nullptr) return;
  if (PQntuples(answer) == 1) {
    strlcpy(lease_query.data(), PQgetvalue(answer, 0, 0), lease_query.size());
  } else {
    give_up("the registry's database does not have the snowflake extension");
  }
  PQclear(answer);
}

bool has_several_hosts() {
  PQconninfoOption* options = PQconninfo(connection);
  bool has_several = false;
  for (const PQconninfoOption* o = options; o != nullptr && o->keyword != nullptr; ++o) {
    const bool is_host = std::string_view(o->keyword).starts_with("host");
    has_several |= is_host && o->val != nullptr && strchr(o->val, ',') != nullptr;
  }
  PQconninfoFree(options);
  return has_several;
}

void check_for_split() {
  next_split_check_ms = SystemClock::monotonic_ms() + kSplitCheckIntervalMs;
  PGresult* answer = answer_to(PQsendQuery(connection, kCanSplit));
  if (answer == nullptr) return;
  const auto is_true = [&](int column) { return *PQgetvalue(answer, 0, column) == 't'; };
  can_split = PQntuples(answer) == 1 && is_true(0) && (is_true(1) || has_several_hosts());
  PQclear(answer);
}

LeaseRow read_row(const PGresult* answer, int row) {
  const auto number = [&](int column, int64_t least, int64_t most) {
    return std::clamp(parse_integer(PQgetvalue(answer, row, column)).value_or(0), least, most);
  };
  const auto shard = [&](int column) {
    return static_cast<int32_t>(number(column, 0, kMaxShards - 1));
  };
  const auto time = [&](int column) { return number(column, -kMaxRegistryMs, kMaxRegistryMs); };
  LeaseRow result{{shard(0), shard(1)},
                  time(2),
                  time(3),
                  time(4),
                  time(5),
                  time(6),
                  PQgetisnull(answer, row, 7) != 0,
                  {}};
  strlcpy(result.held_by.data(), PQgetvalue(answer, row, 7), result.held_by.size());
  return result;
}

}  // namespace

Reply ask_postgres(const LeaseRequest& request) {
  failure = nullptr;
  if (connection == nullptr) connect();
  if (connection != nullptr && SystemClock::monotonic_ms() >= next_split_check_ms) {
    check_for_split();
  }
  if (connection == nullptr) return {failure};
  if (can_split && !settings.registry_may_split) {
    next_split_check_ms = 0;
    return {kSplitWarning, {}, kSplitWarning};
  }

  const Datum holder = DirectFunctionCall1(uuid_out, PointerGetDatum(request.holder.data()));
  const std::array<const char*, 8> arguments{
      DatumGetCString(holder),
      request.name.data(),
      show_number(request.number),
      multirange_text(request.wanted),
      request.pick_one ? "true" : "false",
      show_number(request.period_ms),
      show_number(SystemClock::wall_ms()),  // after connecting
      show_number(request.issued_below_ms)};
  PGresult* answer = answer_to(PQsendQueryParams(connection, lease_query.data(), arguments.size(),
                                                 nullptr, arguments.data(), nullptr, nullptr, 0));
  if (answer == nullptr) return {failure};

  const std::span<LeaseRow> rows = palloc_arena().take<LeaseRow>(PQntuples(answer));
  for (int row = 0; row < std::ssize(rows); ++row) rows[row] = read_row(answer, row);
  PQclear(answer);
  return {nullptr, rows, can_split ? kSplitWarning : ""};
}

}  // namespace snowflake
