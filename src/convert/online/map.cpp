#include "convert/online/map.h"

#include "convert/online/sides.h"

namespace snowflake {
namespace {

constexpr int64_t kSentinelKey = -1;

HeapTuple find(Relation map, int64_t key, Snapshot snapshot) {
  ScanKeyData condition;
  ScanKeyInit(&condition, 1, BTEqualStrategyNumber, F_INT8EQ, Int64GetDatum(key));
  SysScanDesc scan = systable_beginscan(map, linitial_oid(RelationGetIndexList(map)), true,
                                        snapshot, 1, &condition);
  HeapTuple row = heap_copytuple(systable_getnext(scan));
  systable_endscan(scan);
  return row;
}

void read_value(Relation map, HeapTuple row, void* value, size_t size) {
  bool is_null = false;
  const bytea* bytes = DatumGetByteaPP(heap_getattr(row, 2, RelationGetDescr(map), &is_null));
  memcpy(value, VARDATA_ANY(bytes), std::min<size_t>(size, VARSIZE_ANY_EXHDR(bytes)));
}

ItemPointerData write_value(Relation map, int64_t key, const void* value, size_t size) {
  std::array values{Int64GetDatum(key),
                    PointerGetDatum(cstring_to_text_with_len(static_cast<const char*>(value),
                                                             static_cast<int>(size)))};
  std::array nulls{false, false};
  HeapTuple row = heap_form_tuple(RelationGetDescr(map), values.data(), nulls.data());
  if (HeapTuple old = find(map, key, SnapshotSelf)) {
    CatalogTupleUpdate(map, &old->t_self, row);
  } else {
    CatalogTupleInsert(map, row);
  }
  return row->t_self;
}

}  // namespace

Oid make_map(Oid table) {
  TupleDesc columns = CreateTemplateTupleDesc(2);
  TupleDescInitEntry(columns, 1, "page", INT8OID, -1, 0);
  TupleDescInitEntry(columns, 2, "places", BYTEAOID, -1, 0);
  TupleDescAttr(columns, 1)->attstorage = TYPSTORAGE_PLAIN;
  const Oid map = make_scratch("map", table, columns, true);
  auto* index = castNode(IndexStmt, parse_statement("CREATE UNIQUE INDEX ON map (page)")->stmt);
  index->tableSpace = get_tablespace_name(get_rel_tablespace(table));
  define_index(map, index);
  return map;
}

// One who only asks how far the copy is may read it while it is being replaced.
std::optional<Sentinel> read_sentinel(Relation map) {
  Snapshot snapshot = RegisterSnapshot(GetLatestSnapshot());
  HeapTuple row = find(map, kSentinelKey, snapshot);
  UnregisterSnapshot(snapshot);
  if (row == nullptr) return std::nullopt;
  Sentinel sentinel{};
  read_value(map, row, &sentinel, sizeof(sentinel));
  return sentinel;
}

void write_sentinel(Relation map, const Sentinel& sentinel) {
  write_value(map, kSentinelKey, &sentinel, sizeof(sentinel));
}

Places read_places(Relation map, BlockNumber page) {
  Places places{};
  if (HeapTuple row = find(map, page, SnapshotSelf)) read_value(map, row, &places, sizeof(places));
  return places;
}

void write_places(Relation map, BlockNumber page, const Places& places) {
  size_t used = places.size();
  while (used > 0 && !places[used - 1].is_live() && places[used - 1].died() == 0) --used;
  write_value(map, page, places.data(), used * sizeof(Entry));
}

ItemPointerData add_and_delete_mark(Relation map, Mark mark) {
  const TransactionId own = GetCurrentTransactionId();
  ItemPointerData row = write_value(map, static_cast<int64_t>(mark), &own, sizeof(own));
  CommandCounterIncrement();
  simple_heap_delete(map, &row);
  return row;
}

// A dirty snapshot also finds the mark of a transaction that is still running, and names that.
bool has_mark(Relation map, Mark mark) {
  SnapshotData dirty{};
  InitDirtySnapshot(dirty);
  return find(map, static_cast<int64_t>(mark), &dirty) != nullptr &&
         !TransactionIdIsValid(dirty.xmin) && !TransactionIdIsValid(dirty.xmax);
}

std::optional<TransactionId> read_mark(Relation map, Mark mark) {
  HeapTuple row = find(map, static_cast<int64_t>(mark), SnapshotSelf);
  if (row == nullptr) return std::nullopt;
  TransactionId aborted = InvalidTransactionId;
  read_value(map, row, &aborted, sizeof(aborted));
  return aborted;
}

void delete_mark(Relation map, Mark mark) {
  simple_heap_delete(map, &find(map, static_cast<int64_t>(mark), SnapshotSelf)->t_self);
}

}  // namespace snowflake
