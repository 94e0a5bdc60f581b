// The hash of a table's rows in some shards. A query takes four times as long.
#include "generator/catalog/catalog.h"
#include "sharding/triggers/keys.h"
#include "support/commands.h"

extern "C" {
#include "access/tableam.h"
#include "utils/rel.h"
#include "utils/rls.h"
}

namespace snowflake {
namespace {

enum class Form { word, bytes, output };

struct Column {
  const char* name;
  int index;
  Form form;
  FmgrInfo output;
};

// Other types, such as enums and arrays, store OIDs or padding, which differ between servers.
Form form_of(Oid type) {
  if (type == TEXTOID || type == VARCHAROID || type == BYTEAOID || type == JSONOID) {
    return Form::bytes;
  }
  constexpr auto kWords = std::to_array<Oid>(
      {BOOLOID, INT2OID, INT4OID, INT8OID, DATEOID, TIMESTAMPOID, TIMESTAMPTZOID});
  return get_typbyval(type) && std::ranges::count(kWords, type) > 0 ? Form::word : Form::output;
}

// By name, since a copy may have them in another order.
std::span<Column> columns_of(TupleDesc descriptor) {
  auto* columns = static_cast<Column*>(palloc(sizeof(Column) * descriptor->natts));
  size_t count = 0;
  for (int index = 0; index < descriptor->natts; ++index) {
    const FormData_pg_attribute* attribute = TupleDescAttr(descriptor, index);
    // A virtual column, from PostgreSQL 18, has no value. A rewrite may have stored one all the
    // same.
    if (attribute->attisdropped || attribute->attgenerated == 'v') continue;
    Column& column = columns[count++];
    column = {NameStr(attribute->attname), index, form_of(getBaseType(attribute->atttypid)), {}};
    Oid output = InvalidOid;
    bool is_varlena = false;
    getTypeOutputInfo(attribute->atttypid, &output, &is_varlena);
    fmgr_info(output, &column.output);
  }
  std::sort(columns, columns + count,
            [](const Column& a, const Column& b) { return strcmp(a.name, b.name) < 0; });
  return {columns, count};
}

uint64_t hash_on(uint64_t seed, const void* data, size_t size) {
  return hash_bytes_extended(static_cast<const unsigned char*>(data), static_cast<int>(size), seed);
}

uint64_t hash_of(TupleTableSlot* row, std::span<Column> columns) {
  slot_getallattrs(row);
  uint64_t hash = 0;
  for (Column& column : columns) {
    const Datum value = row->tts_values[column.index];
    if (row->tts_isnull[column.index]) {
      ++hash;
    } else if (column.form == Form::word) {
      hash = hash_on(hash, &value, sizeof(value));
    } else if (column.form == Form::bytes) {
      const bytea* bytes = DatumGetByteaPP(value);
      hash = hash_on(hash, VARDATA_ANY(bytes), VARSIZE_ANY_EXHDR(bytes));
    } else {
      const char* text = OutputFunctionCall(&column.output, value);
      hash = hash_on(hash, text, strlen(text));
    }
  }
  return hash;
}

}  // namespace

SQL_FUNCTION(snowflake_hash_rows) {
  const Oid table_id = PG_GETARG_OID(0);
  if (pg_class_aclcheck(table_id, GetUserId(), ACL_SELECT) != ACLCHECK_OK ||
      check_enable_rls(table_id, InvalidOid, true) == RLS_ENABLED) {
    aclcheck_error(ACLCHECK_NO_PRIV, OBJECT_TABLE, get_rel_name(table_id));
  }
  Relation table = table_open(table_id, AccessShareLock);
  if (table->rd_rel->relkind != RELKIND_RELATION) elog(ERROR, "expected a table with rows");
  const AttrNumber key_column = get_attnum(table_id, NameStr(*PG_GETARG_NAME(1)));
  ShardSet shards;
  parse_shard_list(text_arg(fcinfo, 2), shards);
  const Layout layout = catalog().layout;
  const std::span columns = columns_of(RelationGetDescr(table));

  MemoryContext scratch = AllocSetContextCreate(CurrentMemoryContext, "row", 0, 8192, 8192);
  TupleTableSlot* row = table_slot_create(table, nullptr);
  TableScanDesc scan = table_beginscan(table, GetActiveSnapshot(), 0, nullptr);
  int64_t count = 0;
  uint64_t sum = 0;
  while (table_scan_getnextslot(scan, ForwardScanDirection, row)) {
    CHECK_FOR_INTERRUPTS();
    const std::optional<int64_t> key = key_in(row, key_column);
    if (!key || !has_shard(shards, shard_of(*key, layout))) continue;
    MemoryContext caller = MemoryContextSwitchTo(scratch);
    sum += hash_of(row, columns);
    ++count;
    MemoryContextSwitchTo(caller);
    MemoryContextReset(scratch);
  }
  table_endscan(scan);
  ExecDropSingleTupleTableSlot(row);
  table_close(table, NoLock);
  return make_row(fcinfo, {Int64GetDatum(count), UInt64GetDatum(sum)});
}

}  // namespace snowflake
