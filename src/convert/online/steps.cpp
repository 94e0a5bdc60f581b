// The steps that concern one table: watch, copy, index, and unwatch.
#include "convert/online/steps.h"

#include "convert/lock.h"
#include "convert/online/rows.h"
#include "convert/online/sides.h"
#include "convert/online/watch.h"

namespace snowflake {
namespace {

constexpr int64_t kBatchMs = 100;
constexpr int64_t kNoticeEveryMs = 10'000;

[[noreturn]] void refuse_call() {
  fail({ERRCODE_INVALID_PARAMETER_VALUE, "invalid call of an online conversion step",
        "Run each statement that snowflake_convert_online() returns on its own, as psql's \\gexec "
        "does."});
}

Oid begin_table_step(FunctionCallInfo fcinfo) {
  for (int n = 0; n < PG_NARGS(); ++n) {
    if (PG_ARGISNULL(n)) refuse_call();
  }
  begin_step(fcinfo);
  // The commit also ends whatever the call's arguments have done.
  transaction([&] { claim(PG_GETARG_OID(0)); });
  return PG_GETARG_OID(0);
}

Relation open_table(Oid table, LOCKMODE mode) {
  lock_briefly({&table, 1}, mode);
  Relation relation = table_open(table, NoLock);
  require_owner(table);
  return relation;
}

Bitmapset* columns_arg(FunctionCallInfo fcinfo, int n, Oid table) {
  Bitmapset* columns = nullptr;
  for (const Datum element : array_arg(fcinfo, n)) {
    const AttrNumber number = DatumGetInt16(element);
    const Oid type = get_atttype(table, number);
    if (number <= 0 || (type != INT2OID && type != INT4OID)) {
      refuse(table, psprintf("its column number %d is not a smallint or an integer", number));
    }
    columns = bms_add_member(columns, number);
  }
  if (columns == nullptr) refuse_call();
  return columns;
}

std::optional<Watch> look_for_watch(Oid table, LOCKMODE mode) {
  Relation relation = open_table(table, mode);
  const std::optional<Watch> watch = find_watch(relation);
  table_close(relation, NoLock);
  return watch;
}

// Dropping the side relations must not wait while the application does.
void unwatch(Oid table) {
  std::optional<Watch> watch;
  transaction([&] { watch = look_for_watch(table, AccessShareLock); });
  if (!watch.has_value()) return;
  transaction([&] {
    std::array all{table, watch->copy, watch->map, watch->logs[0], watch->logs[1]};
    lock_briefly(all, AccessExclusiveLock);
    end_watch(*watch);
  });
}

const char* stage_of(const Watch& watch, const Bitmapset* widened) {
  const std::optional<Sentinel> sentinel = verify(watch);
  if (!sentinel.has_value()) return "void";
  if (widened != nullptr && !bms_equal(widened, widened_columns(watch))) return "void";
  if (sentinel->next_page < sentinel->end_page) return "copy";
  return indexes_to_build(watch) != NIL ? "index" : "swap";
}

}  // namespace

void begin_step(FunctionCallInfo fcinfo) {
  require_own_transaction();
  PreventCommandIfReadOnly("a conversion");
  if (fcinfo->context == nullptr || castNode(CallContext, fcinfo->context)->atomic) refuse_call();
  SPI_connect_ext(SPI_OPT_NONATOMIC);
}

// An error lets go of the session's locks too.
Datum end_step() {
  LockReleaseSession(DEFAULT_LOCKMETHOD);
  SPI_finish();
  return 0;
}

// online_findings() looks for this lock.
void claim(Oid table) {
  require_owner(table);
  LOCKTAG tag;
  SET_LOCKTAG_OBJECT(tag, MyDatabaseId, TriggerRelationId, table, 1);
  if (LockAcquire(&tag, ExclusiveLock, true, true) == LOCKACQUIRE_NOT_AVAIL) {
    fail({ERRCODE_OBJECT_IN_USE, psprintf("another session is converting %s", name_of(table)),
          "Wait for that session to finish, or cancel it."});
  }
}

void Progress::tell(const char* text, bool is_news) {
  pgstat_report_activity(STATE_RUNNING, text);
  if (is_news || ms_since(last_notice) >= kNoticeEveryMs) {
    ereport(NOTICE, errmsg_internal("%s", text));
    last_notice = GetCurrentTimestamp();
  }
}

// The lock waits for those who are writing, so every later write is logged.
SQL_FUNCTION(snowflake_online_watch) {
  const Oid table = begin_table_step(fcinfo);
  bool is_watched = false;
  transaction([&] {
    const std::optional<Watch> watch = look_for_watch(table, AccessShareLock);
    const Bitmapset* widened = columns_arg(fcinfo, 1, table);
    is_watched = watch.has_value() && strcmp(stage_of(*watch, widened), "void") != 0;
  });
  if (is_watched) return end_step();
  unwatch(table);
  transaction([&] {
    Relation relation = open_table(table, ShareRowExclusiveLock);
    require_convertible(relation);
    start_watch(relation, columns_arg(fcinfo, 1, table));
    table_close(relation, NoLock);
  });
  return end_step();
}

SQL_FUNCTION(snowflake_online_unwatch) {
  unwatch(begin_table_step(fcinfo));
  return end_step();
}

SQL_FUNCTION(snowflake_online_copy) {
  Oid table = begin_table_step(fcinfo);
  const double throttle = PG_GETARG_FLOAT8(1);
  if (!(throttle >= 0 && throttle <= 1000)) refuse_call();
  Progress progress;
  int64_t rows = 0;
  std::optional<BlockNumber> first_page;
  for (bool is_done = false; !is_done;) {
    const TimestampTz began = GetCurrentTimestamp();
    Batch batch{};
    transaction([&] {
      lock_briefly({&table, 1}, AccessShareLock);
      if (!first_page.has_value()) first_page = require_watch(table).second.next_page;
      batch = copy_batch(table, kBatchMs);
    });
    transaction([&] {
      const double next = batch.sentinel.next_page;
      const double left = batch.sentinel.end_page - next;
      const double seconds = static_cast<double>(ms_since(progress.start)) / 1000;
      rows += batch.rows;
      is_done = left == 0;
      progress.tell(
          psprintf("snowflake: copying %s: %s rows done, %.0f%%, about %.0f s left", name_of(table),
                   show_number(rows), is_done ? 100 : 100 * next / (next + left),
                   seconds * left / std::max(next - *first_page, 1.0)),
          is_done);
    });
    if (!is_done) pause_for(static_cast<int64_t>(throttle * static_cast<double>(ms_since(began))));
  }
  return end_step();
}

// After a round the copy's live rows are those of one moment, so a unique index can be built.
SQL_FUNCTION(snowflake_online_index) {
  Oid table = begin_table_step(fcinfo);
  transaction([&] {
    lock_briefly({&table, 1}, AccessShareLock);
    replay({&table, 1});
  });
  for (bool is_done = false; !is_done;) {
    transaction([&] {
      lock_briefly({&table, 1}, AccessShareLock);
      const Watch watch = require_watch(table).first;
      const List* missing = indexes_to_build(watch);
      is_done = missing == NIL;
      if (is_done) return;
      Progress().tell(psprintf("snowflake: building %s", name_of(linitial_oid(missing))), false);
      make_matching_index(watch.copy, linitial_oid(missing));
      // The build leaves out the rows that are dead to every snapshot that this server knows of.
      Relation copy = table_open(watch.copy, NoLock);
      cancel_older_standby_snapshots(copy, horizon_of(copy) - 1);
      table_close(copy, NoLock);
    });
  }
  return end_step();
}

// Rolling back lets go of the locks, of which a script would otherwise gather thousands.
SQL_FUNCTION(snowflake_online_stage) {
  const Oid table = PG_GETARG_OID(0);
  require_owner(table);
  const char* stage = "watch";
  ErrorData* error = try_out(false, [&] {
    Relation relation = relation_open(table, AccessShareLock);
    if (const std::optional<Watch> watch = find_watch(relation)) {
      stage =
          stage_of(*watch, array_arg(fcinfo, 1).empty() ? nullptr : columns_arg(fcinfo, 1, table));
    }
    relation_close(relation, NoLock);
  });
  if (error != nullptr) ReThrowError(error);
  PG_RETURN_TEXT_P(cstring_to_text(stage));
}

}  // namespace snowflake
