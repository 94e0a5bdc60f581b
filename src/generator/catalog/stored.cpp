#include "generator/catalog/stored.h"

#include "support/query.h"

extern "C" {
#include "access/heapam.h"
#include "storage/bufmgr.h"
}

namespace snowflake {
namespace {

// Releases before 1.2 stored a fingerprint in the low bits, so a script may have added to it.
constexpr int64_t kLargestMargin = 1 << 21;
constexpr int64_t kLargestFingerprint = (int64_t{1} << 32) + kLargestMargin;
// In 2001. A smaller value is a script's, and no release's horizon.
constexpr int64_t kEarliestHorizonMs = 1'000'000'000'000;

int shift(SequenceRole role) {
  if (role > kDumpedLayout) return 0;
  return role <= kDumpedHorizon ? kHorizonShift : kFingerprintShift;
}

// Whether a role that does not own the database has been granted the right to.
bool others_may_set(Oid sequence) {
  HeapTuple row = SearchSysCache1(RELOID, ObjectIdGetDatum(sequence));
  if (row == nullptr) return false;
  bool is_null = false;
  const Datum stored = SysCacheGetAttr(RELOID, row, Anum_pg_class_relacl, &is_null);
  const Acl* acl = is_null ? nullptr : DatumGetAclPCopy(stored);
  ReleaseSysCache(row);
  return acl != nullptr && std::any_of(ACL_DAT(acl), ACL_DAT(acl) + ACL_NUM(acl), [](AclItem item) {
           return (ACLITEM_GET_PRIVS(item) & ACL_UPDATE) != 0 &&
                  !has_privs_of_role(item.ai_grantee, ROLE_PG_DATABASE_OWNER);
         });
}

// Fetches the sequence's one row from its page. Unlike the sequence functions, this works in a
// parallel worker and keeps no lock. It would break if a sequence were no longer stored as a heap
// with a FormData_pg_sequence_data, as read_seq_tuple expects.
int64_t last_value(Oid sequence_id) {
  if (sequence_id == InvalidOid) return 0;
  Relation sequence = try_relation_open(sequence_id, AccessShareLock);
  if (sequence == nullptr) return 0;
  HeapTupleData row{};
  ItemPointerSet(&row.t_self, 0, FirstOffsetNumber);
  Buffer page = InvalidBuffer;
#if PG_VERSION_NUM < 150000
  const bool is_found = heap_fetch(sequence, SnapshotAny, &row, &page);
#else
  const bool is_found = heap_fetch(sequence, SnapshotAny, &row, &page, false);
#endif
  if (!is_found) elog(ERROR, "sequence %u has no row", sequence_id);
  const auto* state = reinterpret_cast<Form_pg_sequence_data>(GETSTRUCT(&row));
  const int64_t value = state->is_called ? state->last_value : 0;
  ReleaseBuffer(page);
  relation_close(sequence, AccessShareLock);
  return value;
}

}  // namespace

int64_t read_sequence(const Catalog& found, SequenceRole role) {
  return last_value(found.sequences[role]) >> shift(role);
}

void write_sequence(const Catalog& locked, SequenceRole role, int64_t value) {
  if (locked.sequences[role] == InvalidOid) return;
  as_superuser([&] {
    DirectFunctionCall2(setval_oid, ObjectIdGetDatum(locked.sequences[role]),
                        Int64GetDatum(value << shift(role)));
  });
}

// GRANT ... ON ALL SEQUENCES reaches these two. If it has, they count only until the first ID,
// which is when a restore sets them. Values that no release could have written never count.
OldDump read_old_dump(const Catalog& found) {
  const int64_t horizon_ms = read_sequence(found, kOldDumpHorizon);
  if (horizon_ms < kEarliestHorizonMs) return {};
  const OldDump dump{horizon_ms, read_sequence(found, kOldDumpLayout)};
  const bool is_in_doubt =
      read_sequence(found, kDumpedHorizon) != 0 && others_may_set(found.sequences[kOldDumpHorizon]);
  return is_in_doubt || dump.fingerprint > kLargestFingerprint ? OldDump{} : dump;
}

StoredHorizon read_horizon(const Catalog& found) {
  return {read_sequence(found, kLiveHorizon),
          std::max(read_sequence(found, kDumpedHorizon), read_old_dump(found).horizon_ms)};
}

int64_t expected_fingerprint(const Catalog& found) {
  for (const SequenceRole role : {kLayoutInUse, kDumpedLayout}) {
    if (const int64_t stored = read_sequence(found, role)) return stored;
  }
  // 1.0 had none, so a small value is only a script's margin.
  const int64_t dumped = read_old_dump(found).fingerprint;
  return dumped > kLargestMargin ? dumped : 0;
}

int64_t fingerprint(const Layout& layout) {
  return int64_t{1} + hash_bytes(reinterpret_cast<const unsigned char*>(&layout), sizeof layout);
}

bool is_fingerprint_of(const Layout& layout, int64_t stored) {
  return stored >= fingerprint(layout) && stored - fingerprint(layout) <= kLargestMargin;
}

}  // namespace snowflake
