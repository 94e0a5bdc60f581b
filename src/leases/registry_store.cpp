#include "leases/registry_store.h"

#include "generator/leased.h"
#include "generator/memory/shared_state.h"
#include "generator/settings/settings.h"
#include "support/clock.h"
#include "support/problem.h"

namespace snowflake {
namespace {

// Renewals share the registry's lock, and each takes its holder's. Shards change hands, and tables
// are made, under the exclusive one. All last until the commit, and so until a standby has it.
constexpr LOCKMODE kShared = ShareLock;
constexpr LOCKMODE kExclusive = ExclusiveLock;

// No extension has these OIDs with these sub-ids.
void lock_registry(LOCKMODE mode) { LockDatabaseObject(ExtensionRelationId, InvalidOid, 1, mode); }
void unlock_registry(LOCKMODE mode) {
  UnlockDatabaseObject(ExtensionRelationId, InvalidOid, 1, mode);
}
void lock_holder(const HolderId& id) {
  LockDatabaseObject(ExtensionRelationId, hash_bytes(id.data(), UUID_LEN), 2, kExclusive);
}

// What is read under the locks must be the latest, at any isolation level.
struct Visit {
  RegistryTables tables;
  Snapshot snapshot = RegisterSnapshot(GetLatestSnapshot());

  void end() const {
    UnregisterSnapshot(snapshot);
    tables.close();
  }

  Decision end_with(const RegistryState& before, const Decision& decision) const {
    write_state(tables, snapshot, before, decision.state);
    end();
    return decision;
  }
};

bool changes_only(const HolderId& id, const RegistryState& before, const RegistryState& after) {
  const auto is_unchanged = [&](const Holder& a, const Holder& b) {
    return a == b || (a.id == id && b.id == id);
  };
  return before.needs_fence == after.needs_fence &&
         std::equal(before.runs.begin(), before.runs.end(), after.runs.begin(), after.runs.end()) &&
         std::equal(before.holders.begin(), before.holders.end(), after.holders.begin(),
                    after.holders.end(), is_unchanged);
}

// Unset if the request changes more than its holder's record.
std::optional<Decision> lease_beside_others(Oid schema, const LeaseRequest& request) {
  const auto tables = open_registry_tables(schema, RowExclusiveLock);
  if (!tables) return std::nullopt;
  const Visit visit{*tables};
  RegistryState state = read_state(*tables, visit.snapshot, &request.holder);
  if (!is_plain_renewal(state, request)) state = read_state(*tables, visit.snapshot);
  const Decision decision = decide(state, request, registry_clock(), palloc_arena());
  if (changes_only(request.holder, state, decision.state)) return visit.end_with(state, decision);
  visit.end();
  return std::nullopt;
}

RegistryTables open_or_create(Oid schema) {
  if (const auto tables = open_registry_tables(schema, RowExclusiveLock)) return *tables;
  const RegistryTables tables = create_registry_tables(schema);
  // On a later timeline, another server may have been the registry without our seeing it.
  tables.fence.insert(fence_row("00000001", 0));
  CommandCounterIncrement();
  return tables;
}

}  // namespace

RegistryClock registry_clock() {
  // The first request since a start or a promotion, as a standby serves none.
  std::atomic<int64_t>& since_ms = shared_state().registry_since_ms;
  const ClockReading now = SystemClock::reading();
  if (since_ms == 0) since_ms = now.monotonic_ms;
  return {now.wall_ms, now.wall_ms - (now.monotonic_ms - since_ms), settings.lease_period_ms};
}

Decision lease_from_tables(Oid schema, const LeaseRequest& request) {
  lock_holder(request.holder);
  lock_registry(kShared);
  if (const auto decision = lease_beside_others(schema, request)) return *decision;
  unlock_registry(kShared);

  lock_registry(kExclusive);
  const Visit visit{open_or_create(schema)};
  const RegistryState state = read_state(visit.tables, visit.snapshot);
  return visit.end_with(state, decide(state, request, registry_clock(), palloc_arena()));
}

Decision revoke_in_tables(Oid schema, int32_t shard, bool forget_future) {
  lock_registry(kExclusive);
  const auto tables = open_registry_tables(schema, RowExclusiveLock);
  if (!tables) return {Verdict::not_leased, {}};
  const Visit visit{*tables};
  const RegistryState state = read_state(*tables, visit.snapshot);
  return visit.end_with(state,
                        revoke(state, shard, forget_future, registry_clock(), palloc_arena()));
}

RegistryState leases_in_tables(Oid schema) {
  const auto tables = open_registry_tables(schema, AccessShareLock);
  if (!tables) return {};
  const RegistryState state = read_leases(*tables, GetActiveSnapshot());
  tables->close();
  return state;
}

RegistryTables open_for_import(Oid schema) {
  lock_registry(kExclusive);
  const auto found = open_registry_tables(schema, RowExclusiveLock);
  // With no row for the fence, the first request sets one.
  const RegistryTables tables = found ? *found : create_registry_tables(schema);
  Snapshot snapshot = RegisterSnapshot(GetLatestSnapshot());
  if (tables.fence.next(tables.fence.scan(snapshot))) {
    fail({ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE, "this database is already a lease registry",
          "Restore a registry into a new database, and do not let servers lease from it until the "
          "restore has finished."});
  }
  UnregisterSnapshot(snapshot);
  return tables;
}

}  // namespace snowflake
