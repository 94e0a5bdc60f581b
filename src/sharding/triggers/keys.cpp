#include "sharding/triggers/keys.h"

#include "generator/catalog/catalog.h"

namespace snowflake {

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

// shard_of() in SQL, with built-in operators alone.
SQL_FUNCTION(snowflake_shard_expression) {
  const char* key = psprintf("%s::bigint", show(text_arg(fcinfo, 0)));
  const Layout& layout = catalog().layout;
  const char* in_bits = psprintf("((%s >> %d) & %s)", key, layout.shard_shift(),
                                 show_number(layout.shard_count() - 1));
  const auto [largest, first, count, read_at] = old_keys();
  PG_RETURN_TEXT_P(cstring_to_text(
      count == 0 ? in_bits
                 : psprintf("(CASE WHEN %s > %s THEN %s ELSE %d + (%s %% %d + %d) %% %d END)", key,
                            show_number(largest), in_bits, first, key, count, count, count)));
}

}  // namespace snowflake
