#include "convert/online/catch_up.h"

#include "convert/lock.h"
#include "convert/online/rows.h"

namespace snowflake {
namespace {

constexpr int64_t kShortRoundMs = 25;
constexpr int64_t kPollMs = 20;
constexpr int kRoundsToOutrun = 3;

// A transaction that the swap waits for.
struct Blocker {
  VirtualTransactionId transaction;
  Oid relation;
};

// It polls, so that between its looks it holds no snapshot that the blocker could be waiting for.
void outlast(const Blocker& blocker, TimestampTz since) {
  for (bool is_announced = false;; pause_for(kPollMs)) {
    bool is_gone = false;
    transaction([&] {
      is_gone = VirtualXactLock(blocker.transaction, false);
      if (is_gone) return;
      if (ms_since(since) >= quiet_ms() && !std::exchange(is_announced, true)) {
        announce(blocker.transaction, blocker.relation);
      }
      require_patience(blocker.relation, since);
    });
    if (is_gone) return;
  }
}

void outlast_holders(std::span<const Oid> locks) {
  MemoryContext scratch = AllocSetContextCreate(CurrentMemoryContext, "blockers", 0, 8192, 8192);
  MemoryContext caller = MemoryContextSwitchTo(scratch);
  List* blockers = NIL;
  for (const Oid relation : locks) {
    for (const VirtualTransactionId holder : find_holders(relation, AccessExclusiveLock)) {
      if (is_autovacuum(holder)) continue;
      Blocker* blocker = make_array<Blocker>(1).data();
      *blocker = {holder, relation};
      blockers = lappend(blockers, blocker);
    }
  }
  MemoryContextSwitchTo(caller);

  const TimestampTz start = GetCurrentTimestamp();
  ListCell* cell = nullptr;
  foreach (cell, blockers) outlast(*static_cast<Blocker*>(lfirst(cell)), start);
  MemoryContextDelete(scratch);
}

}  // namespace

bool CatchUp::has_short_round(std::span<Oid> tables) {
  if (tables.empty()) return true;
  Round round{};
  transaction([&] {
    lock_briefly(tables, AccessShareLock);
    round = replay(tables);
  });
  const bool is_short = round.duration_ms <= kShortRoundMs;
  transaction([&] {
    const bool has_gained = is_short || round.writes < fewest_writes_;
    fewest_writes_ = is_short ? PG_INT64_MAX : std::min(fewest_writes_, round.writes);
    rounds_without_gain_ = has_gained ? 0 : rounds_without_gain_ + 1;
    progress_.tell(psprintf("snowflake: %s: the last round replayed %s writes in %s ms",
                            rounds_without_gain_ < kRoundsToOutrun
                                ? "catching up"
                                : "writes arrive faster than they are replayed, so the swap waits "
                                  "until they slow down",
                            show_number(round.writes), show_number(round.duration_ms)),
                   rounds_without_gain_ == kRoundsToOutrun);
  });
  return is_short;
}

void CatchUp::until_short(std::span<Oid> tables) {
  while (!has_short_round(tables)) CHECK_FOR_INTERRUPTS();
}

// No round runs during the wait. Each would leave old versions of the map's rows behind, which the
// blocker's snapshot may keep from being pruned, and which are far larger than the log's entries.
void CatchUp::until_ready(std::span<Oid> tables, std::span<const Oid> locks) {
  until_short(tables);
  outlast_holders(locks);
  until_short(tables);
}

}  // namespace snowflake
