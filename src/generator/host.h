// What a backend's window needs of the server.
#pragma once

#include "core/window.h"

#include "generator/horizon.h"
#include "generator/memory/clock_reference.h"
#include "generator/settings/settings.h"
#include "generator/shards.h"
#include "support/clock.h"

namespace snowflake {

class ServerHost : public SystemClock, public SequenceStore {
 public:
  ShardRights rights{};

  Configuration configure() {
    invalidations_ = catalog_cache.invalidations;
    commit_level_ = synchronous_commit;
    rights.read(catalog());
    settings.has_changed = false;
    const Rules rules{Grid::of(catalog().layout),
                      static_cast<RollbackPolicy>(settings.on_clock_rollback),
                      settings.max_clock_wait_ms, max_lead_ms()};
    return {rules, max_clock_jump_ms(), rights.needs_lease()};
  }

  bool is_stale() const {
    return invalidations_ != catalog_cache.invalidations || settings.has_changed ||
           has_unseen_reload() || synchronous_commit > commit_level_;
  }

  // The window will rely on the answer, which is good for this synchronous_commit and no higher.
  bool is_durable(XLogRecPtr lsn) {
    commit_level_ = std::min(commit_level_, synchronous_commit);
    return SequenceStore::is_durable(lsn);
  }

  static Span lease_span(int64_t time_ms) {
    LWLockAcquire(&shared().lock, LW_SHARED);
    const Span span = shared().lease.tenure.span_for(time_ms);
    LWLockRelease(&shared().lock);
    return span;
  }

  static void save_clock_guard() { save_clock_reference(shared().clock_guard.offset_ms); }

 private:
  uint64_t invalidations_ = 0;
  int commit_level_ = 0;
};

}  // namespace snowflake
