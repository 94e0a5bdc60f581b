#include "leases/registry_rows.h"

#include "generator/memory/shared_state.h"

extern "C" {
#include "access/transam.h"
#include "mb/pg_wchar.h"
}

namespace snowflake {
namespace {

Datum uuid_datum(const HolderId& id) { return PointerGetDatum(id.data()); }

// A copy, a restore and a promotion each change a part of this. After any of them, grants may have
// been made that these tables do not show.
const char* history(const char* timeline, TransactionId writer) {
  return psprintf("system " UINT64_FORMAT ", timeline %s, database %u, transaction %u",
                  GetSystemIdentifier(), timeline, MyDatabaseId, writer);
}

// A server cannot tell its own files from an older copy of them, so each start counts as a restore.
// This is where the transactions begin that have used a registry since then.
uint64 first_transaction() {
  const FullTransactionId ours = GetTopFullTransactionIdIfAny();
  std::atomic<uint64_t>& first = shared_state().lease.registry_since_xid;
  if (uint64_t unset = 0; first == unset) {
    first.compare_exchange_strong(
        unset, (FullTransactionIdIsValid(ours) ? ours : ReadNextFullTransactionId()).value);
  }
  return first;
}

bool is_since_start(TransactionId writer) {
  const uint64 first = first_transaction();
  return static_cast<TransactionId>(writer - first) < ReadNextFullTransactionId().value - first;
}

template <typename T>
struct Collector {
  T* items = static_cast<T*>(palloc(sizeof(T)));
  size_t count = 0;

  void add(const T& item) {
    const bool is_full = count > 0 && (count & (count - 1)) == 0;
    if (is_full) items = static_cast<T*>(repalloc(items, 2 * count * sizeof(T)));
    items[count++] = item;
  }

  template <typename Key>
  std::span<const T> sorted_by(Key key) {
    std::sort(items, items + count, [&](const T& a, const T& b) { return key(a) < key(b); });
    return {items, count};
  }
};

const HolderId& key_of(const Holder& holder) { return holder.id; }
int32_t key_of(const ShardRun& run) { return run.shards.first; }

// Both lists are in the order of their keys.
template <typename T>
void write_difference(const RegistryTable& table, Snapshot snapshot, std::span<const T> before,
                      std::span<const T> after) {
  auto old = before.begin();
  for (const T& item : after) {
    for (; old != before.end() && key_of(*old) < key_of(item); ++old) {
      table.remove(snapshot, to_row(*old)[0]);
    }
    const bool was_there = old != before.end() && key_of(*old) == key_of(item);
    if (!was_there || *old != item) table.put(snapshot, to_row(item));
    if (was_there) ++old;
  }
  for (; old != before.end(); ++old) table.remove(snapshot, to_row(*old)[0]);
}

}  // namespace

Arena palloc_arena() {
  return {[](void* /*context*/, size_t bytes) { return palloc0(bytes); }, nullptr};
}

HolderId to_holder_id(Datum uuid) { return std::to_array(DatumGetUUIDP(uuid)->data); }

HolderName to_holder_name(std::string_view text) {
  HolderName name{};
  const int length = static_cast<int>(std::min(text.size(), name.size()));
  text.copy(name.data(), pg_mbcliplen(text.data(), length, name.size() - 1));
  return name;
}

Row to_row(const Holder& holder) {
  return {uuid_datum(holder.id),
          CStringGetTextDatum(holder.name.data()),
          Int64GetDatum(holder.last_request),
          Int64GetDatum(holder.end_ms),
          Int64GetDatum(holder.heard_ms),
          Int64GetDatum(holder.clock_offset_ms)};
}

Row to_row(const ShardRun& run) {
  return {Int32GetDatum(run.shards.first), Int32GetDatum(run.shards.last), uuid_datum(run.holder),
          Int64GetDatum(run.start_ms), uuid_datum(run.revoked)};
}

const char* current_timeline() {
  const Datum file = DirectFunctionCall1(pg_walfile_name, UInt64GetDatum(GetXLogInsertRecPtr()));
  return pnstrdup(TextDatumGetCString(file), 8);
}

Row fence_row(const char* timeline, int64_t fence_ms) {
  first_transaction();  // which this may be
  return {BoolGetDatum(true), CStringGetTextDatum(history(timeline, GetCurrentTransactionId())),
          Int64GetDatum(fence_ms)};
}

RegistryState read_leases(const RegistryTables& tables, Snapshot snapshot, const HolderId* only) {
  Collector<Holder> holders;
  SysScanDesc scan = tables.holders.scan(
      snapshot, only == nullptr ? std::nullopt : std::optional{uuid_datum(*only)});
  while (const auto row = tables.holders.next(scan)) {
    const auto& [id, name, last_request, end_ms, heard_ms, offset_ms] = *row;
    holders.add({to_holder_id(id), to_holder_name(TextDatumGetCString(name)),
                 DatumGetInt64(last_request), DatumGetInt64(end_ms), DatumGetInt64(heard_ms),
                 DatumGetInt64(offset_ms)});
  }

  Collector<ShardRun> runs;
  scan = tables.shards.scan(snapshot);
  while (const auto row = tables.shards.next(scan)) {
    const auto& [first, last, holder, start_ms, revoked, unused] = *row;
    if (only != nullptr && to_holder_id(holder) != *only) continue;
    runs.add({{DatumGetInt32(first), DatumGetInt32(last)},
              to_holder_id(holder),
              DatumGetInt64(start_ms),
              to_holder_id(revoked)});
  }

  const auto key = [](const auto& item) { return key_of(item); };
  const RegistryState state{holders.sorted_by(key), runs.sorted_by(key), 0, true};
  if (!is_sound(state)) refuse_damaged_registry("Rows overlap, or have a value out of range.");
  return state;
}

RegistryState read_state(const RegistryTables& tables, Snapshot snapshot, const HolderId* only) {
  RegistryState state = read_leases(tables, snapshot, only);
  SysScanDesc scan = tables.fence.scan(snapshot, BoolGetDatum(true));
  TransactionId writer = InvalidTransactionId;
  while (const auto row = tables.fence.next(scan, &writer)) {
    state.fence_ms = DatumGetInt64((*row)[2]);
    state.needs_fence = !is_since_start(writer) || strcmp(TextDatumGetCString((*row)[1]),
                                                          history(current_timeline(), writer)) != 0;
  }
  if (!is_sound({{}, {}, state.fence_ms, false})) refuse_damaged_registry("The fence is no time.");
  return state;
}

void write_state(const RegistryTables& tables, Snapshot snapshot, const RegistryState& before,
                 const RegistryState& after) {
  write_difference(tables.holders, snapshot, before.holders, after.holders);
  write_difference(tables.shards, snapshot, before.runs, after.runs);
  if (after.fence_ms != before.fence_ms || after.needs_fence != before.needs_fence) {
    const char* timeline = after.needs_fence ? "unknown" : current_timeline();
    tables.fence.put(snapshot, fence_row(timeline, after.fence_ms));
  }
  CommandCounterIncrement();
}

}  // namespace snowflake
