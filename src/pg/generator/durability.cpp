#include "pg/generator/durability.h"

#include "pg/support/clock.h"
#include "pg/support/settings.h"

namespace snowflake {
namespace {

bool is_replicated(XLogRecPtr lsn) {
  if (!SyncRepRequested() || SyncRepStandbyNames[0] == '\0') return true;
  const int mode = synchronous_commit == SYNCHRONOUS_COMMIT_REMOTE_WRITE ? SYNC_REP_WAIT_WRITE
                                                                         : SYNC_REP_WAIT_FLUSH;
  LWLockAcquire(SyncRepLock, LW_SHARED);
  const XLogRecPtr confirmed = WalSndCtl->lsn[mode];
  LWLockRelease(SyncRepLock);
  return confirmed >= lsn;
}

}  // namespace

bool is_durable(XLogRecPtr lsn) { return !XLogNeedsFlush(lsn) && is_replicated(lsn); }

void make_durable(XLogRecPtr lsn) {
  XLogFlush(lsn);
  // Not SyncRepWaitForLSN, which answers a cancel by returning as if it had succeeded.
  constexpr int64_t kLongestPauseUs = 10'000;
  for (int64_t pause_us = 100; !is_replicated(lsn);) {
    sleep_for(pause_us, Wait::standby);
    pause_us = std::min(2 * pause_us, kLongestPauseUs);
    // An operator who has lost the standby for good ends the wait with a reload.
    if (pause_us == kLongestPauseUs) apply_reload();
  }
}

}  // namespace snowflake
