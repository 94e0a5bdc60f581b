// What the pool's PL/pgSQL needs of the generator. src/pool/extension.sql says what each does.
#include "core/scanner.h"

#include "generator/horizon.h"
#include "generator/leased.h"
#include "generator/memory/clock_reference.h"
#include "generator/pool_catalog.h"
#include "generator/pooled.h"
#include "generator/refusals.h"
#include "generator/sequences.h"
#include "generator/settings/settings.h"
#include "generator/shards.h"
#include "support/shard_sets.h"
#include "support/values.h"

extern "C" {
#include "catalog/pg_db_role_setting.h"
#include "utils/array.h"
}

namespace snowflake {
namespace {

// Without a list, a Citus node cannot tell which shards the other nodes have.
bool may_own_shards(const Catalog& found) {
  return !trim(settings.shards).empty() || !found.citus.group;
}

// Default privileges can open these functions to others.
void require_superuser() {
  if (superuser()) return;
  fail({ERRCODE_INSUFFICIENT_PRIVILEGE, "permission denied for an internal function of the pool",
        "Call snowflake_reserve() or snowflake_set_pool()."});
}

// A grant counts as an ID made now: it fixes the layout, and keeps the horizon up with the clock.
// The grant's commit makes that durable. Returns the floor.
int64_t note_grant(int64_t now_ms) {
  SequenceStore store;
  store.lock(true);
  const StoredHorizon stored = store.read();
  KnownHorizon known = observe_horizon(store, stored);
  if (known.must_move(now_ms)) known = move_horizon(store, stored, now_ms + kHorizonStepMs);
  store.unlock();
  return known.floor_ms;
}

// Needs the shared lock, under which the lease worker tells the registry what to keep.
Span within_lease(const Shard& shard, Span span, int64_t tick_ms) {
  const int64_t lease_start_ms = shard.lease_start_ms;
  if (lease_start_ms == 0) return {span.start_ms, span.start_ms};
  span.start_ms = std::max(span.start_ms, lease_start_ms);
  const Span lease = shared_state().lease.tenure.span_for(span.start_ms + tick_ms - 1);
  return {std::max(span.start_ms, lease.start_ms), std::min(span.end_ms, lease.end_ms)};
}

// The word is how the server's own calls take time, so none of them can overlap the span, whatever
// it believes of the pool.
Span take_from_word(Shard& shard, Span span, const Layout& layout) {
  if (span.start_ms >= span.end_ms) return span;
  span.end_ms = layout.tick_start(span.end_ms);
  for (Word word{shard.word};;) {
    const int64_t unused_ms = word.time_ms() + (word.next_sequence() > 0 ? 1 : 0);
    span.start_ms = layout.tick_start(std::max(span.start_ms, unused_ms) + layout.tick_ms - 1);
    if (span.start_ms >= span.end_ms) return span;
    // A statement that has run since before the shard entered the pool finds that out now.
    if (word.next_sequence() > 0) ++shared_state().generation;
    if (shard.advance(word, Word::of(span.end_ms, 0), 0)) return span;
  }
}

}  // namespace

SQL_FUNCTION(snowflake_pool_grid) {
  const Grid grid = Grid::of(catalog().layout);
  return make_row(
      fcinfo, {CStringGetTextDatum(show_layout(grid.layout)), Int64GetDatum(grid.layout.epoch_ms),
               Int64GetDatum(grid.layout.tick_ms),
               Int64GetDatum(grid.layout.tick_start(std::max(grid.end_ms, grid.start_ms)))});
}

SQL_FUNCTION(snowflake_pool_clock) {
  require_settings();
  const Catalog locked = *lock_sequences(RowExclusiveLock, true);
  const int64_t horizon_ms = read_horizon(locked).latest_ms();
  const int64_t epoch_ms = Grid::of(locked.layout).start_ms;
  ClockGuard& guard = shared_state().clock_guard;
  const ClockReading now = SystemClock::reading();
  if (now.wall_ms > guard.limit_ms(now, horizon_ms, max_clock_jump_ms(), epoch_ms)) {
    fail(clock_jumped(horizon_ms));
  }
  if (guard.accept(now) > ClockGuard::kRoundingMs) save_clock_reference(guard.offset_ms);
  PG_RETURN_INT64(now.wall_ms);
}

SQL_FUNCTION(snowflake_pool_own_shards) {
  const bool is_settled = !settle_settings();
  const Catalog found = unchecked_catalog();
  if (!is_settled || !may_own_shards(found)) return shard_set_datum({});
  ShardRights rights{};
  rights.read_ignoring_pools(found);
  ShardSet own = rights.allowed();
  keep_off_other_pools(own);
  for (const int64_t automatic : {leased_auto_shard(), int64_t{found.citus.group.value_or(-1)}}) {
    if (has_shard(own, automatic)) own.reset(automatic);
  }
  return shard_set_datum(own);
}

SQL_FUNCTION(snowflake_pool_claim) {
  require_superuser();
  const int32_t number = PG_GETARG_INT32(0);
  Span span{PG_GETARG_INT64(1), std::min(PG_GETARG_INT64(2), Word::kEndMs - 1)};
  if (number < 0 || number >= kMaxShards) elog(ERROR, "shard %d is out of range", number);
  require_writable("snowflake_reserve()");
  const int64_t floor_ms = note_grant(std::min(SystemClock::wall_ms(), span.end_ms));
  span.start_ms = std::max({span.start_ms, floor_ms, catalog().layout.epoch_ms});

  const Layout layout = catalog().layout;
  const bool needs_lease = leases_apply();
  SharedState& shared = shared_state();
  Shard& shard = shared.shards[number];
  LWLockAcquire(&shared.lock, LW_SHARED);
  if (needs_lease) span = within_lease(shard, span, layout.tick_ms);
  span = take_from_word(shard, span, layout);
  // So that a clean stop does not give the span's time back to the registry.
  if (span.start_ms < span.end_ms) raise_to(shared.issued_below_ms, span.end_ms);
  LWLockRelease(&shared.lock);
  return make_row(fcinfo, {Int64GetDatum(span.start_ms), Int64GetDatum(span.end_ms)});
}

SQL_FUNCTION(snowflake_pool_confirm) {
  if (!SequenceStore::is_durable(XactLastCommitEnd)) {
    fail({ERRCODE_QUERY_CANCELED, "the reservation has not reached the synchronous standbys",
          "Call snowflake_reserve() again.", "The wait for them was canceled."});
  }
  PG_RETURN_VOID();
}

SQL_FUNCTION(snowflake_pool_notes) {
  ArrayBuildState* lines = initArrayResult(TEXTOID, CurrentMemoryContext, false);
  for (const PoolSetting& note : pool_settings()) {
    if (!note.is_note) continue;
    const char* line = psprintf("%u %c %s", note.database, is_kept(note) ? 't' : 'f', note.text);
    accumArrayResult(lines, CStringGetTextDatum(line), false, TEXTOID, CurrentMemoryContext);
  }
  return makeArrayResult(lines, CurrentMemoryContext);
}

SQL_FUNCTION(snowflake_pool_announce) {
  require_superuser();
  ShardSet shards;
  parse_shard_list(text_arg(fcinfo, 0), shards);
  // One database at a time, until its setting is committed. This holds up no reader or writer.
  LockSharedObject(DbRoleSettingRelationId, InvalidOid, 0, ExclusiveLock);
  if (const auto problem = other_pool_problem(shards)) fail(*problem);
  CacheInvalidateRelcacheByRelid(DbRoleSettingRelationId);
  PG_RETURN_VOID();
}

}  // namespace snowflake
