// The back-fill: short UPDATEs that none of the table's triggers, rules or policies sees.
//
// The table's owner could turn those off anyway, under a lock that stops writers. Setting
// session_replication_role would give more: the owner's code runs here, in checks and indexes,
// and could then write to other people's tables past their triggers and foreign keys.
#include "pg/convert/lock.h"
#include "pg/convert/support.h"
#include "pg/support/values.h"

extern "C" {
#include "catalog/catalog.h"
#include "commands/defrem.h"
#include "parser/analyze.h"
#include "storage/bufmgr.h"
#include "tcop/tcopprot.h"
#include "utils/rel.h"
}

namespace snowflake {
namespace {

constexpr int64_t kBatchMs = 20;  // how long a writer may have to wait for a row
constexpr int64_t kPages = 32;    // from which a batch takes its rows
constexpr int64_t kFewestRows = 16;
constexpr int64_t kNoticeEveryMs = 10'000;
constexpr int64_t kRetriesBeforeNotice = 50;

// Returns the number of rows. Rules and policies are the rewriter's work, which is left out.
int64_t run_unobserved(const char* text, Oid owner) {
  ParseState* parser = make_parsestate(nullptr);
  parser->p_sourcetext = text;
  Query* query = transformTopLevelStmt(parser, parse_statement(text));
  free_parsestate(parser);

  // As in CREATE INDEX, the owner's code does not get the caller's rights.
  Oid caller = InvalidOid;
  int security = 0;
  GetUserIdAndSecContext(&caller, &security);
  SetUserIdAndSecContext(owner, security | SECURITY_RESTRICTED_OPERATION);
  const int settings_level = NewGUCNestLevel();
  set_for_now("enable_seqscan", "off");
  set_for_now("enable_tidscan", "on");
  set_for_now("jit", "off");

  PushActiveSnapshot(GetTransactionSnapshot());
  QueryDesc* run =
      CreateQueryDesc(pg_plan_query(query, text, 0, nullptr), text, GetActiveSnapshot(),
                      InvalidSnapshot, None_Receiver, nullptr, nullptr, 0);
  ExecutorStart(run, 0);
  ListCell* cell = nullptr;
  foreach (cell, run->estate->es_opened_result_relations) {
    static_cast<ResultRelInfo*>(lfirst(cell))->ri_TrigDesc = nullptr;
  }
  run_to_the_end(run);
  const auto rows = static_cast<int64_t>(run->estate->es_processed);
  ExecutorFinish(run);
  ExecutorEnd(run);
  FreeQueryDesc(run);
  PopActiveSnapshot();
  AtEOXact_GUC(false, settings_level);
  SetUserIdAndSecContext(caller, security);
  CommandCounterIncrement();
  return rows;
}

// A foreign key's triggers are not the owner's to skip. Those of the referenced side have nothing
// to do here, since only NULLs are replaced.
void require_no_foreign_key(Relation table, const char* column) {
  const AttrNumber number = get_attnum(RelationGetRelid(table), column);
  TupleDesc columns = RelationGetDescr(table);
  ListCell* cell = nullptr;
  foreach (cell, RelationGetFKeyList(table)) {
    const auto* key = lfirst_node(ForeignKeyCacheInfo, cell);
    for (const AttrNumber member : std::span(key->conkey, key->nkeys)) {
      if (member == number) {
        fail({ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
              psprintf("cannot fill column \"%s\": it is part of a foreign key",
                       NameStr(TupleDescAttr(columns, member - 1)->attname)),
              "Drop that foreign key. The conversion carries over those of the old column."});
      }
    }
  }
}

struct Job {
  Oid table;
  std::span<Datum> sources;
  std::span<Datum> shadows;
};

struct Batch {
  int64_t filled;
  int64_t left;  // beyond the limit, or locked by others
  int64_t table_pages;
  Oid file;  // VACUUM FULL and CLUSTER change it, and move the rows
};

Batch fill_pages(const Job& job, int64_t first, int64_t limit) {
  require_owner(job.table);
  Relation table = table_open(job.table, RowExclusiveLock);
  if (table->rd_rel->relkind != RELKIND_RELATION || IsSystemRelation(table) ||
      job.shadows.empty() || job.shadows.size() != job.sources.size()) {
    fail({ERRCODE_INVALID_PARAMETER_VALUE,
          psprintf("\"%s\" is not a table with shadow columns", RelationGetRelationName(table)),
          "Run the statements that snowflake_convert_online() returns, in their order."});
  }

  StringInfo assignments = makeStringInfo();
  StringInfo is_unfilled = makeStringInfo();
  for (size_t i = 0; i < job.shadows.size(); ++i) {
    require_no_foreign_key(table, NameStr(*DatumGetName(job.shadows[i])));
    const char* shadow = quote_identifier(NameStr(*DatumGetName(job.shadows[i])));
    const char* source = quote_identifier(NameStr(*DatumGetName(job.sources[i])));
    appendStringInfo(assignments, "%s%s = COALESCE(%s, %s)", i > 0 ? ", " : "", shadow, shadow,
                     source);
    appendStringInfo(is_unfilled, "%s%s IS NULL AND %s IS NOT NULL", i > 0 ? " OR " : "", shadow,
                     source);
  }
  const char* name = quote_qualified_identifier(get_namespace_name(RelationGetNamespace(table)),
                                                RelationGetRelationName(table));
  const char* unfilled = psprintf(
      "SELECT ctid FROM ONLY %s WHERE ctid OPERATOR(pg_catalog.>=) '(%s,0)' "
      "AND ctid OPERATOR(pg_catalog.<) '(%s,0)' AND (%s)",
      name, show_number(first), show_number(first + kPages), is_unfilled->data);
  const Oid owner = table->rd_rel->relowner;
  Batch batch{0, 0, RelationGetNumberOfBlocks(table), table->rd_rel->relfilenode};
  table_close(table, NoLock);

  // It waits for no row while it holds others, and so is in no deadlock.
  batch.filled = run_unobserved(psprintf("UPDATE ONLY %s SET %s WHERE ctid OPERATOR(pg_catalog.=) "
                                         "ANY (ARRAY(%s LIMIT %s FOR NO KEY UPDATE SKIP LOCKED))",
                                         name, assignments->data, unfilled, show_number(limit)),
                                owner);
  batch.left = run_unobserved(unfilled, owner);
  return batch;
}

Batch commit_batch(const Job& job, int64_t first, int64_t limit) {
  MemoryContext lasting = MemoryContextSwitchTo(CurTransactionContext);
  const Batch batch = fill_pages(job, first, limit);
  MemoryContextSwitchTo(lasting);
  // Row locks are not kept for a flush. A batch that a crash loses is done again.
  (void)set_config_option("synchronous_commit", "off", PGC_USERSET, PGC_S_SESSION, GUC_ACTION_LOCAL,
                          true, 0, false);
  SPI_commit();
  SPI_start_transaction();
  return batch;
}

struct Progress {
  TimestampTz start = GetCurrentTimestamp();
  TimestampTz last_notice = start;
  int64_t rows = 0;
};

// pg_stat_activity shows it all the time, and the client gets it now and then.
void tell(Progress& progress, Oid table, int64_t pages_done, int64_t pages) {
  MemoryContext lasting = MemoryContextSwitchTo(CurTransactionContext);
  const double share = static_cast<double>(pages_done) / static_cast<double>(pages);
  const double seconds = static_cast<double>(ms_since(progress.start)) / 1000;
  const char* text =
      psprintf("snowflake: filling %s: %s rows done, %.0f%%, about %.0f s left", name_of(table),
               show_number(progress.rows), 100 * share, seconds * (1 - share) / share);
  pgstat_report_activity(STATE_RUNNING, text);
  if (pages_done == pages || ms_since(progress.last_notice) >= kNoticeEveryMs) {
    ereport(NOTICE, errmsg_internal("%s", text));
    progress.last_notice = GetCurrentTimestamp();
  }
  MemoryContextSwitchTo(lasting);
}

// Rows that are written from now on are the trigger's work, so the pages that there are now will
// do. Returns false if the table was rewritten meanwhile.
bool fill_table(const Job& job, double throttle) {
  const Batch start = commit_batch(job, 0, 0);
  Progress progress;
  int64_t limit = kFewestRows;
  int64_t retries = 0;
  for (int64_t first = 0; first < start.table_pages;) {
    const TimestampTz began = GetCurrentTimestamp();
    const Batch batch = commit_batch(job, first, limit);
    const double took_ms = static_cast<double>(GetCurrentTimestamp() - began) / 1000;
    if (batch.file != start.file) return false;
    progress.rows += batch.filled;
    if (batch.left == 0) {
      first = std::min(first + kPages, start.table_pages);
      retries = 0;
      tell(progress, job.table, first, start.table_pages);
    } else if (batch.filled < limit) {
      if (++retries == kRetriesBeforeNotice) announce_row_lockers(job.table);
      pause_for(kBatchMs);
    }
    if (took_ms > kBatchMs) {
      limit = std::max(limit / 2, kFewestRows);
    } else if (batch.filled == limit) {
      limit += limit / 4;
    }
    if (throttle > 0) pause_for(static_cast<int64_t>(throttle * took_ms) + 1);
  }
  return true;
}

}  // namespace

SQL_FUNCTION(snowflake_convert_fill) {
  require_own_transaction();
  PreventCommandIfReadOnly("UPDATE");
  const bool has_null = PG_ARGISNULL(0) || PG_ARGISNULL(1) || PG_ARGISNULL(2) || PG_ARGISNULL(3);
  if (has_null || fcinfo->context == nullptr || castNode(CallContext, fcinfo->context)->atomic ||
      !(PG_GETARG_FLOAT8(3) >= 0 && PG_GETARG_FLOAT8(3) <= 1000)) {
    fail({ERRCODE_INVALID_PARAMETER_VALUE,
          "snowflake_convert_fill() was not called as snowflake_convert_online() arranges it",
          "Run each of its statements on its own, as psql's \\gexec does."});
  }
  SPI_connect_ext(SPI_OPT_NONATOMIC);
  const Job job{PG_GETARG_OID(0), array_arg(fcinfo, 1), array_arg(fcinfo, 2)};
  while (!fill_table(job, PG_GETARG_FLOAT8(3))) CHECK_FOR_INTERRUPTS();
  // A snapshot from before the back-fill would find the shadows empty after the swap.
  announce_snapshots(job.table);
  InvalidateCatalogSnapshot();
  WaitForOlderSnapshots(ReadNextTransactionId(), false);
  SPI_finish();
  PG_RETURN_VOID();
}

}  // namespace snowflake
