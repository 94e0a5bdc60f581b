#include "ids/old_keys.h"

#include "generator/arguments.h"
#include "generator/catalog/records.h"
#include "generator/rights.h"
#include "support/clock.h"
#include "support/query.h"
#include "support/shard_sets.h"

namespace snowflake {

OldKeys old_keys_cache;

extern "C" Datum snowflake_parse_shards(FunctionCallInfo fcinfo);

namespace {

// As snowflake_internal.parse_shards() reads and checks the first argument.
ShardSet shards_arg(FunctionCallInfo fcinfo) {
  snowflake_parse_shards(fcinfo);
  ShardSet shards;
  parse_shard_list(as_utf8(text_arg(fcinfo, 0)), shards);
  return shards;
}

// A record that was planted is passed over. One that has lost its trust must not be.
template <typename Value>
std::optional<Value> trusted(const Record<Value>& record, const char* name, const char* writer,
                             std::optional<Value> otherwise) {
  if (record.value) return record.value;
  if (record.function != InvalidOid && predates_database_row(record.function)) {
    fail({ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
          psprintf("%s() no longer belongs to the database's owner", name),
          psprintf("If the value that it returns is right, pass that to %s().", writer)});
  }
  return otherwise;
}

// Writers of the records take turns. This holds up no generator.
Catalog lock_records() {
  LockRelationOid(unchecked_catalog().sequences[kLiveHorizon], ShareUpdateExclusiveLock);
  return catalog();
}

// Once old keys are spread, a key between two bounds has another shard under each.
void require_same_shards(const Catalog& found, std::optional<int64_t> wanted) {
  const Record<int64_t> record = read_old_keys_record(found.schema);
  const bool is_mending = record.function != InvalidOid && !record.value;
  if (is_mending || !read_spread_record(found.schema).value) return;
  const int64_t small = found.layout.largest_small_key();
  run_as_superuser(
      psprintf("SELECT snowflake_internal.require_no_keys_between(%s::bigint, %s::bigint)",
               show_number(std::max(small, record.value.value_or(0))),
               show_number(std::max(small, wanted.value_or(0)))));
}

// A bound takes the time from other people's rows, and trying bounds would reveal their keys.
void require_right_to_set_bound() {
  if (may_execute_ours("snowflake_set_old_keys", true)) return;
  fail({ERRCODE_INSUFFICIENT_PRIVILEGE, "permission denied to change the bound on old keys",
        "Grant the role EXECUTE on snowflake_set_old_keys."});
}

}  // namespace

void read_old_keys() {
  const uint64_t invalidations = catalog_cache.invalidations;
  const Catalog found = catalog();
  const auto bound = trusted(read_old_keys_record(found.schema), kOldKeysRecord,
                             "snowflake_set_old_keys", found.coordinators_old_keys);
  const ShardRange spread = trusted(read_spread_record(found.schema), kSpreadRecord,
                                    "snowflake_spread_old_keys", found.coordinators_spread)
                                .value_or(ShardRange{0, -1});
  old_keys_cache = {std::max(found.layout.largest_small_key(), bound.value_or(0)), spread.first,
                    spread.last - spread.first + 1, invalidations};
}

SQL_FUNCTION(snowflake_old_keys) { PG_RETURN_INT64(old_keys().largest); }

SQL_FUNCTION(snowflake_first_new_key) { PG_RETURN_INT64(first_new_key()); }

SQL_FUNCTION(snowflake_largest_small_key) { PG_RETURN_INT64(catalog().layout.largest_small_key()); }

SQL_FUNCTION(snowflake_ids_at_or_below) {
  require_right_to_set_bound();
  ArrayBuildState* columns = initArrayResult(TEXTOID, CurrentMemoryContext, false);
  for_each_row(psprintf("SELECT format('%%s.%%I', table_id::regclass, column_name) "
                        "FROM snowflake_internal.id_columns(false) "
                        "WHERE snowflake_internal.largest_key(table_id, column_name, "
                        "(%s)::numeric::bigint, true) > %s ORDER BY 1",
                        show_number(PG_GETARG_INT64(0)), show_number(old_keys().largest)),
               [&](auto column) {
                 accumArrayResult(columns, CStringGetTextDatum(column(1)), false, TEXTOID, nullptr);
               });
  return makeArrayResult(columns, CurrentMemoryContext);
}

// A second argument asks to leave a larger bound as it is.
SQL_FUNCTION(snowflake_set_old_keys) {
  require_right_to_set_bound();
  require_writable("snowflake_set_old_keys()");
  const Catalog found = lock_records();
  std::optional<int64_t> largest;
  if (!PG_ARGISNULL(0)) largest = PG_GETARG_INT64(0);
  if (PG_NARGS() > 1 && PG_GETARG_BOOL(1) && largest <= old_keys().largest) PG_RETURN_VOID();

  const int64_t present = found.layout.first_id_of_tick(SystemClock::wall_ms());
  if (largest >= present) {
    fail({ERRCODE_INVALID_PARAMETER_VALUE,
          psprintf("old keys cannot reach %s", show_number(*largest)),
          "Check the number and the clock, or choose a layout with an earlier epoch.",
          psprintf("New IDs start at %s, and would count as old.", show_number(present))});
  }
  require_same_shards(found, largest);
  write_old_keys_record(found.schema, largest);
  CommandCounterIncrement();
  PG_RETURN_VOID();
}

SQL_FUNCTION(snowflake_spread) {
  const auto [largest, first, count, read_at] = old_keys();
  if (count == 0) PG_RETURN_NULL();
  PG_RETURN_TEXT_P(cstring_to_text(psprintf("%d-%d", first, first + count - 1)));
}

SQL_FUNCTION(snowflake_spread_old_keys) {
  require_writable("snowflake_spread_old_keys()");
  const std::span<const ShardRange> ranges = to_ranges(shards_arg(fcinfo));
  if (ranges.size() > 1) {
    fail({ERRCODE_INVALID_PARAMETER_VALUE,
          psprintf("shards \"%s\" are not one range", show(text_arg(fcinfo, 0))),
          "Write one range with no gap, such as '0-63'."});
  }
  const Catalog found = lock_records();
  const Record<ShardRange> record = read_spread_record(found.schema);
  if (record.value == ranges[0]) PG_RETURN_VOID();
  // A record that has lost its trust is written again, whatever has happened since.
  if (record.value || record.function == InvalidOid || !predates_database_row(record.function)) {
    run_as_superuser("SELECT snowflake_internal.require_spreadable()");
  }
  write_spread_record(found.schema, ranges[0]);
  CommandCounterIncrement();
  PG_RETURN_VOID();
}

}  // namespace snowflake
