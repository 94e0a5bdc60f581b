#include "sharding/shard_sets.h"

#include "generator/arguments.h"
#include "generator/memory/shared_state.h"
#include "generator/shards.h"
#include "support/clock.h"

namespace snowflake {

ShardSet held_shards() {
  ShardSet held;
  require_settings();
  settle_shard_rights(catalog());
  if (RecoveryInProgress()) return held;
  const bool needs_lease = shard_rights.needs_lease;
  if (needs_lease && copy_lease_state().tenure.end_ms() <= SystemClock::wall_ms()) return held;
  for (int64_t shard = 0; shard < shard_rights.count; ++shard) {
    const bool is_leased = shared_state().shards[shard].lease_start_ms != 0;
    held.set(shard, is_usable(shard) && (!needs_lease || is_leased));
  }
  return held;
}

Datum shard_set_datum(const ShardSet& shards) {
  StringInfoData text;
  initStringInfo(&text);
  for (int shard = 0; shard < kMaxShards; ++shard) {
    if (!shards[shard]) continue;
    const int first = shard;
    while (has_shard(shards, shard + 1)) ++shard;
    appendStringInfo(&text, "%s[%d,%d]", text.len > 0 ? "," : "", first, shard);
  }
  return OidInputFunctionCall(F_MULTIRANGE_IN, psprintf("{%s}", text.data), INT4MULTIRANGEOID, -1);
}

std::optional<int64_t> key_in(TupleTableSlot* row, AttrNumber column) {
  if (row == nullptr || column < 1 || column > row->tts_tupleDescriptor->natts) return std::nullopt;
  bool is_null = false;
  const Datum value = slot_getattr(row, column, &is_null);
  const FormData_pg_attribute* type = TupleDescAttr(row->tts_tupleDescriptor, column - 1);
  if (is_null) return std::nullopt;
  switch (type->attlen) {
    case sizeof(int16):
      return DatumGetInt16(value);
    case sizeof(int32):
      return DatumGetInt32(value);
    case sizeof(int64):
      return DatumGetInt64(value);
    default:
      return std::nullopt;
  }
}

SQL_FUNCTION(snowflake_shards) { return shard_set_datum(held_shards()); }

// NULL without a list, when the server may use any shard.
SQL_FUNCTION(snowflake_listed_shards) {
  if (settle_settings() || trim(settings.shards).empty()) PG_RETURN_NULL();
  return shard_set_datum(settings.owned_shards);
}

// In the setting, a blank list stands for all shards. Here it would seal or remove them all.
SQL_FUNCTION(snowflake_parse_shards) {
  constexpr const char* kHint = "Write a list such as '0-255,1000'.";
  const std::string_view list = PG_ARGISNULL(0) ? "" : text_arg(fcinfo, 0);
  ShardSet shards;
  const ShardListResult result = parse_shard_list(as_utf8(list), shards);
  if (result.fault != ShardListFault::none) {
    fail({ERRCODE_INVALID_PARAMETER_VALUE, psprintf("invalid list of shards: \"%s\"", show(list)),
          kHint});
  }
  if (trim(as_utf8(list)).empty() || shards.none()) {
    fail({ERRCODE_INVALID_PARAMETER_VALUE, "the list of shards is empty", kHint});
  }
  const int64_t count = catalog().layout.shard_count();
  for (int64_t shard = count; shard < kMaxShards; ++shard) {
    if (has_shard(shards, shard)) fail(shard_out_of_range(show_number(shard), count));
  }
  return shard_set_datum(shards);
}

SQL_FUNCTION(snowflake_shard_expression) {
  const Layout& layout = catalog().layout;
  PG_RETURN_TEXT_P(
      cstring_to_text(psprintf("((%s::bigint >> %d) & %s)", show(text_arg(fcinfo, 0)),
                               layout.shard_shift(), show_number(layout.shard_count() - 1))));
}

}  // namespace snowflake
