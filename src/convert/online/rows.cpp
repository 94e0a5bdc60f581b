#include "convert/online/rows.h"

#include "convert/lock.h"
#include "convert/online/frozen.h"
#include "convert/online/writer.h"

namespace snowflake {
namespace {

constexpr size_t kPlacesAtOnce = 1 << 20;
constexpr BlockNumber kLargeLogPages = 64;

struct Replay {
  Snapshot snapshot;
  TimestampTz start;
  int64_t limit_ms;
  std::span<ItemPointerData> places;  // read from the logs, and yet to be replayed
  std::span<Stamps> stamps;           // for each table
  size_t count = 0;
  int64_t writes = 0;

  void mind_the_time() const {
    CHECK_FOR_INTERRUPTS();
    if (limit_ms > 0 && ms_since(start) > limit_ms) let_go();
  }
};

// A dead row's TOASTed values keep our ID as their xmax. Were that older than the xmax which the
// row is stamped with, they could be pruned while CREATE INDEX or CLUSTER still reads the row. An
// exclusive lock may have given the transaction its ID before the snapshot, so use a
// subtransaction.
void with_newer_id(auto action) {
  if (ErrorData* error = try_out(true, action)) ReThrowError(error);
}

// What matters is what lies at a place now, and not how it came there. So the order of the writes
// does not matter, nor does it if a place is replayed twice.
void replay_places(Replay& replay, Stamps& stamps) {
  const Watch& watch = stamps.watch();
  if (replay.count == 0) return;
  const std::span places = replay.places.first(std::exchange(replay.count, 0));
  std::ranges::sort(places, [](auto a, auto b) { return ItemPointerCompare(&a, &b) < 0; });
  const auto end = std::unique(places.begin(), places.end(),
                               [](auto a, auto b) { return ItemPointerEquals(&a, &b); });

  // Another table's indexes may have run code that altered this one. Once it is open, nothing can.
  require_watch(watch.table);
  Relation table = table_open(watch.table, NoLock);
  const BlockNumber pages = RelationGetNumberOfBlocks(table);  // VACUUM may have cut some off.
  TupleTableSlot* row = table_slot_create(table, nullptr);
  History history(table, watch.copy, replay.snapshot);
  as_owner(table, [&] {
    Writer writer(watch, table, stamps, /*may_freeze=*/false);
    for (ItemPointerData& place : std::span(places.begin(), end)) {
      const bool is_there = ItemPointerGetBlockNumber(&place) < pages &&
                            table_tuple_fetch_row_version(table, &place, SnapshotAny, row);
      writer.replace(place, row, is_there ? history.life_of(row) : std::nullopt);
      replay.mind_the_time();
    }
    writer.close();
  });
  history.close();
  ExecDropSingleTupleTableSlot(row);
  table_close(table, NoLock);
  // The last round is short, and must be able to let go.
  if (replay.limit_ms == 0 && stamps.exceed_memory()) stamps.write_to_copy();
}

// A write that the snapshot does not see stays in the log, since it does not see its entry either.
void replay_log(Replay& replay, Stamps& stamps, Oid id, bool is_ours_alone) {
  Relation log = table_open(id, RowExclusiveLock);
  TableScanDesc scan =
      table_beginscan_strat(log, replay.snapshot, 0, nullptr, true, /*allow_sync=*/false);
  while (HeapTuple entry = heap_getnext(scan, ForwardScanDirection)) {
    for (const int column : {1, 2}) {
      bool is_null = false;
      const Datum place = heap_getattr(entry, column, RelationGetDescr(log), &is_null);
      if (!is_null) replay.places[replay.count++] = *reinterpret_cast<ItemPointer>(place);
    }
    if (!is_ours_alone) simple_heap_delete(log, &entry->t_self);
    if (replay.count + 2 > replay.places.size()) replay_places(replay, stamps);
    replay.mind_the_time();
    ++replay.writes;
  }
  table_endscan(scan);
  // As ExecuteTruncateGuts() does it, so that a rollback brings the entries back.
  if (is_ours_alone) RelationSetNewRelfilenumber(log, RELPERSISTENCE_UNLOGGED);
  table_close(log, NoLock);
}

// Every round reads all of a log's pages, so a large one has to be truncated. Returns the log that
// it has locked for that, if any. The writers use the other one meanwhile.
Oid seize_large_log(const Watch& watch) {
  for (Oid id : watch.logs) {
    Relation log = table_open(id, AccessShareLock);
    const bool is_large = RelationGetNumberOfBlocks(log) > kLargeLogPages;
    table_close(log, NoLock);
    if (is_large && try_locks({&id, 1}, AccessExclusiveLock, brief_queue_ms())) return id;
  }
  return InvalidOid;
}

Replay replay_all(std::span<const Oid> tables, int64_t limit_ms) {
  const std::span stamps = make_array<Stamps>(tables.size());
  const std::span seized = make_array<Oid>(tables.size());
  for (size_t i = 0; i < tables.size(); ++i) {
    const auto [watch, sentinel] = require_watch(tables[i]);
    if (sentinel.next_page < sentinel.end_page) refuse(watch.table, "it has not been copied");
    stamps[i] = Stamps(watch);
    if (limit_ms == 0) seized[i] = seize_large_log(watch);
  }

  // Taken after the locks, it sees all the entries of a log that is to be truncated.
  CommandCounterIncrement();
  Replay replay{
      RegisterSnapshot(GetLatestSnapshot()),
      GetCurrentTimestamp(),
      limit_ms,
      {static_cast<ItemPointer>(palloc(kPlacesAtOnce * sizeof(ItemPointerData))), kPlacesAtOnce},
      stamps};
  with_newer_id([&] {
    for (size_t i = 0; i < tables.size(); ++i) {
      for (const Oid log : stamps[i].watch().logs) {
        replay_log(replay, stamps[i], log, log == seized[i]);
      }
      replay_places(replay, stamps[i]);
    }
  });
  UnregisterSnapshot(replay.snapshot);
  return replay;
}

}  // namespace

Batch copy_batch(Oid table, int64_t duration_ms) {
  const TimestampTz start = GetCurrentTimestamp();
  const std::pair<Watch, Sentinel> found = require_watch(table);
  const Watch& watch = found.first;
  Batch batch{found.second, 0};
  if (erase_aborted_inserts(watch, batch.sentinel)) return batch;
  const BlockNumber first = batch.sentinel.next_page;
  batch.sentinel.next_page = batch.sentinel.end_page;

  Relation relation = table_open(table, NoLock);
  TupleTableSlot* row = table_slot_create(relation, nullptr);
  Stamps stamps(watch);
  History history(relation, watch.copy, GetActiveSnapshot());
  TableScanDesc scan =
      table_beginscan_strat(relation, SnapshotAny, 0, nullptr, true, /*allow_sync=*/false);
  const BlockNumber end =
      std::min(batch.sentinel.end_page, reinterpret_cast<HeapScanDesc>(scan)->rs_nblocks);
  if (first < end) {
    heap_setscanlimits(scan, first, end - first);
    as_owner(relation, [&] {
      Writer writer(watch, relation, stamps, begin_frozen_inserts(watch, batch.sentinel));
      for (BlockNumber page = first; table_scan_getnextslot(scan, ForwardScanDirection, row);) {
        const BlockNumber previous = std::exchange(page, ItemPointerGetBlockNumber(&row->tts_tid));
        if (page != previous && ms_since(start) >= duration_ms) {
          batch.sentinel.next_page = page;
          break;
        }
        if (const std::optional<Life> life = history.life_of(row)) {
          writer.replace(row->tts_tid, row, life);
          batch.rows += life->is_live() ? 1 : 0;
        }
      }
      writer.close();
    });
  }
  history.close();
  ExecDropSingleTupleTableSlot(row);
  table_endscan(scan);
  table_close(relation, NoLock);

  Relation map = table_open(watch.map, RowExclusiveLock);
  write_sentinel(map, batch.sentinel);
  table_close(map, NoLock);
  stamps.write_to_copy();
  return batch;
}

Round replay(std::span<const Oid> tables) {
  const Replay done = replay_all(tables, 0);
  for (Stamps& stamps : done.stamps) stamps.write_to_copy();
  return {done.writes, ms_since(done.start)};
}

std::span<Stamps> replay_within(std::span<const Oid> tables, int64_t limit_ms) {
  return replay_all(tables, limit_ms).stamps;
}

void require_replayed(const Watch& watch) {
  for (const Oid id : watch.logs) {
    Relation log = table_open(id, AccessShareLock);
    SysScanDesc scan = systable_beginscan(log, InvalidOid, false, SnapshotSelf, 0, nullptr);
    if (systable_getnext(scan) != nullptr) {
      refuse(watch.table, "a function in a check or an index wrote to it during the swap");
    }
    systable_endscan(scan);
    table_close(log, NoLock);
  }
}

}  // namespace snowflake
