// A table's partitions, from the catalog as it is now. A query would see it as the transaction's
// snapshot does, and could take a partition that was attached anew for an expired one.
#include "support/catalog_rows.h"
#include "support/values.h"

extern "C" {
#include "catalog/pg_inherits.h"
#include "catalog/pg_type.h"
}

namespace snowflake {
namespace {

// Null if the relation is gone, or no longer a partition.
const PartitionBoundSpec* bounds_of(Oid partition) {
  HeapTuple row = SearchSysCache1(RELOID, ObjectIdGetDatum(partition));
  if (row == nullptr) return nullptr;
  bool is_null = false;
  const Datum stored = SysCacheGetAttr(RELOID, row, Anum_pg_class_relpartbound, &is_null);
  const void* bounds = is_null ? nullptr : stringToNode(TextDatumGetCString(stored));
  ReleaseSysCache(row);
  return static_cast<const PartitionBoundSpec*>(bounds);
}

// Empty for MINVALUE and MAXVALUE.
std::optional<Datum> value_of(const List* bound) {
  const auto* end = linitial_node(PartitionRangeDatum, bound);
  if (end->kind != PARTITION_RANGE_DATUM_VALUE) return std::nullopt;
  const auto* value = castNode(Const, end->value);
  if (getBaseType(value->consttype) != INT8OID) elog(ERROR, "the partition key is no bigint");
  return value->constvalue;
}

}  // namespace

SQL_FUNCTION(snowflake_partition_bounds) {
  InitMaterializedSRF(fcinfo, 0);
  const Match parent{Anum_pg_inherits_inhparent, PG_GETARG_DATUM(0)};
  for_each_match(InheritsRelationId, InheritsParentIndexId, {parent}, [&](HeapTuple row) {
    const auto* link = reinterpret_cast<Form_pg_inherits>(GETSTRUCT(row));
    const PartitionBoundSpec* bounds = bounds_of(link->inhrelid);
    if (bounds == nullptr || bounds->lowerdatums == NIL) return;
    add_row(fcinfo, {ObjectIdGetDatum(link->inhrelid), value_of(bounds->lowerdatums),
                     value_of(bounds->upperdatums), BoolGetDatum(link->inhdetachpending)});
  });
  PG_RETURN_VOID();
}

}  // namespace snowflake
