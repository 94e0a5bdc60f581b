// The SQL functions that change a database's layout or horizon.
#include "generator/arguments.h"
#include "generator/catalog/citus_layout.h"
#include "generator/catalog/records.h"
#include "generator/horizon.h"
#include "generator/pooled.h"
#include "generator/sequences.h"
#include "generator/settings/settings.h"
#include "support/clock.h"

namespace snowflake {
namespace {

void require_current(const Layout& layout) {
  const int64_t now_ms = SystemClock::wall_ms();
  if (now_ms < layout.epoch_ms) {
    fail({ERRCODE_INVALID_PARAMETER_VALUE,
          psprintf("the layout's epoch, %s, is in the future", show_time(layout.epoch_ms)),
          "Choose an epoch in the past. The layout can still be used to decode."});
  }
  if (now_ms >= layout.end_ms()) {
    fail({ERRCODE_SEQUENCE_GENERATOR_LIMIT_EXCEEDED,
          psprintf("the layout's time was used up at %s", show_time(layout.end_ms())),
          "Choose a later epoch, a longer tick or more time bits. The layout can still be used "
          "to decode."});
  }
  if (layout.first_id_of_tick(now_ms) <= layout.largest_small_key()) {
    fail({ERRCODE_INVALID_PARAMETER_VALUE,
          psprintf("the layout's epoch, %s, is too recent", show_time(layout.epoch_ms)),
          "Choose an epoch that is at least a day in the past.",
          psprintf("Keys up to %s are taken for a sequence's and have no time, and today's IDs "
                   "would be among them.",
                   show_number(layout.largest_small_key()))});
  }
}

// Whether the catalog has to change. Fails if IDs have been made in another layout.
bool needs_change(const Layout& layout, LOCKMODE mode) {
  const Catalog locked = *lock_sequences(mode, true);
  const bool is_lost = layout_problem(locked).has_value();
  const bool has_ids =
      read_sequence(locked, kLayoutInUse) != 0 || read_horizon(locked).latest_ms() != 0;
  // A database restored from a 1.0 dump has no fingerprint until its first ID.
  const int64_t expected = expected_fingerprint(locked);
  const bool conflicts = has_ids && (expected != 0 ? !is_fingerprint_of(layout, expected)
                                                   : !is_lost && layout != locked.layout);
  if (conflicts) {
    fail({ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
          psprintf("cannot change the layout to \"%s\"", show_layout(layout)),
          "If you keep none of those IDs, call snowflake_reset_horizon() first.",
          "This database has made IDs in another layout, and new ones could repeat them."});
  }
  // The layout says which keys are old, and how many shards there are.
  if (!is_lost && layout != locked.layout && read_spread_record(locked.schema).value) {
    fail({ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
          psprintf("cannot change the layout to \"%s\"", show_layout(layout)),
          "Drop the function snowflake_recorded_spread(), set the layout, and call "
          "snowflake_spread_old_keys() again.",
          "Old keys have been spread over the shards of the present layout."});
  }
  return is_lost || layout != locked.layout || locked.ignored_record != InvalidOid ||
         locked.source != LayoutSource::own;
}

}  // namespace

SQL_FUNCTION(snowflake_current_layout) { return layout_datum(catalog().layout); }

SQL_FUNCTION(snowflake_set_layout) {
  const Layout& layout = layout_arg(fcinfo, 0);
  require_writable("snowflake_set_layout()");
  require_current(layout);
  // Two callers must not both get to raise their locks. This one holds up no generator.
  LockRelationOid(unchecked_catalog().sequences[kLiveHorizon], ShareUpdateExclusiveLock);
  // The first look keeps a refusal from stalling a busy database; the second shuts out a first ID.
  if (needs_change(layout, RowExclusiveLock) && needs_change(layout, AccessExclusiveLock)) {
    const Catalog locked = unchecked_catalog();
    if (locked.citus.role == CitusRole::coordinator) require_workers_fit(layout);
    write_layout_record(locked.schema, layout);
    // Citus copies a record to the workers as it is written.
    if (const auto old_keys = read_old_keys_record(locked.schema).value)
      write_old_keys_record(locked.schema, old_keys);
    if (const auto spread = read_spread_record(locked.schema).value)
      write_spread_record(locked.schema, *spread);
    // A sequence that is reset gets a new file, so that this setval is undone by a rollback.
    if (const Oid dumped = locked.sequences[kDumpedLayout]) ResetSequence(dumped);
    CommandCounterIncrement();
    write_sequence(locked, kDumpedLayout, fingerprint(layout));
  }
  PG_RETURN_VOID();
}

SQL_FUNCTION(snowflake_advance) {
  require_writable("snowflake_advance()");
  require_settings();
  lock_sequences(RowExclusiveLock, true);
  const Layout layout = catalog().layout;
  const int64_t id = id_arg(fcinfo, 0, layout);
  const int64_t time_ms = layout.decode(id).time_ms;
  const int64_t ahead_ms = time_ms - SystemClock::wall_ms();
  // No lease reaches further, so every shard would stop until the clock had caught up.
  if (ahead_ms > (uses_leases() ? settings.lease_period_ms : kMaxAdvanceMs)) {
    fail({ERRCODE_INVALID_PARAMETER_VALUE,
          psprintf("ID %s is %s ahead of the clock", show_number(id), show_duration(ahead_ms)),
          psprintf("The limit is %s. Check the clock, and that the ID has this database's layout.",
                   uses_leases() ? "snowflake.lease_period" : "one hour"),
          psprintf("Its time is %s.", show_time(time_ms))});
  }
  advance_pool(time_ms);
  SequenceStore store;
  raise_floor(store, std::max<int64_t>(time_ms, 0) + 1);
  PG_RETURN_VOID();
}

SQL_FUNCTION(snowflake_horizon_ms) {
  PG_RETURN_INT64(read_horizon(unchecked_catalog()).latest_ms());
}

// The horizon runs a second ahead. What shared memory has not seen of it is in the floor.
SQL_FUNCTION(snowflake_id_bound) {
  require_writable("snowflake_id_bound()");
  require_settings();
  SequenceStore store;
  store.lock(true);
  const StoredHorizon stored = store.read();
  int64_t reached_ms = observe_horizon(store, stored).floor_ms;
  store.unlock();
  for (const Shard& shard : shared_state().shards) {
    reached_ms = std::max(reached_ms, Word{shard.word}.time_ms());
  }
  const Layout layout = store.catalog().layout;
  const auto above = layout.first_id(std::min(reached_ms, stored.latest_ms()) + 1);
  PG_RETURN_INT64(above ? std::max<int64_t>(*above - 1, 0) : layout.last_id());
}

SQL_FUNCTION(snowflake_reset_horizon) {
  require_writable("snowflake_reset_horizon()");
  reset_horizon();
  PG_RETURN_VOID();
}

}  // namespace snowflake
