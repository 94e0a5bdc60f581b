#include "pg/generator/window.h"

#include "pg/generator/durability.h"
#include "pg/generator/horizon.h"
#include "pg/support/clock.h"

namespace snowflake {
namespace {

constexpr int64_t kRetryMs = kHorizonStepMs / 16;

}  // namespace

int64_t clock_limit_ms(ClockReading now, int64_t known_ms, const Grid& grid) {
  const ClockGuard& guard = shared_state().clock_guard;
  // A server that booted in 1970 has nothing to judge the correction by.
  if (guard.expected_ms(now, known_ms) < grid.start_ms) return INT64_MAX;
  return guard.limit_ms(now, known_ms, max_clock_jump_ms());
}

void Window::open() {
  invalidations = 0;
  PreventCommandIfParallelMode("snowflake_nextval()");
  reload_seen = ConfigReloadPending;
  if (reload_seen != 0) read_shards_from_files();
  shared = &shared_state();
  // Before the state that it guards, so that a change in between is noticed.
  generation = shared->generation;
  const HorizonState state = *sync_horizon({});

  commit_level = synchronous_commit;
  catalog = state.catalog;
  rules = {Grid::of(catalog.layout), static_cast<RollbackPolicy>(settings.on_clock_rollback),
           settings.max_clock_wait_ms, max_lead_ms()};
  shard_count = std::min(catalog.layout.shard_count(), kMaxShards);
  is_leased = leases_apply();
  floor_ms = state.horizon.floor_ms;
  covered_ms = 0;
  tick = {};
  adopt(state, 0);
  if (is_leased) refresh_lease(SystemClock::wall_ms());

  settings.has_changed = false;
  invalidations = catalog_cache.invalidations;
}

// The IDs are claimed first and covered after. The other way round, a flush or a standby that
// takes longer than a step would leave every new horizon already behind the clock.
bool Window::cover(int64_t time_ms) {
  const bool must_wait = time_ms >= covered_ms;
  const std::optional<HorizonState> state = sync_horizon({time_ms, generation, must_wait});
  if (!state) {
    renew_ms = std::min(covered_ms, time_ms + kRetryMs);
    return true;
  }
  if (state->catalog != catalog || state->horizon.floor_ms > floor_ms) {
    invalidations = 0;
    return false;
  }
  // A second reload in one statement leaves the flag as it was.
  if (reload_seen != 0) invalidations = 0;
  if (must_wait) make_durable(state->lsn);
  adopt(*state, time_ms);
  return time_ms < covered_ms;
}

void Window::adopt(const HorizonState& state, int64_t time_ms) {
  if (state.is_intact && is_durable(state.lsn)) {
    commit_level = synchronous_commit;
    covered_ms = state.horizon.written_ms;
    renew_ms = state.horizon.halfway_ms();
  } else {
    renew_ms = std::min(covered_ms, time_ms + kRetryMs);
  }
  refresh_clock_limit();
}

bool Window::refresh_clock_limit() {
  const ClockReading now = SystemClock::reading();
  rules.clock_limit_ms = clock_limit_ms(now, std::max(floor_ms, covered_ms), rules.grid);
  if (now.wall_ms > rules.clock_limit_ms) return false;
  shared->clock_guard.accept(now);
  return true;
}

bool Window::refresh_lease(int64_t time_ms) {
  LWLockAcquire(&shared->lock, LW_SHARED);
  const Span span = shared->lease.tenure.span_for(time_ms);
  LWLockRelease(&shared->lock);
  tick = {};
  floor_ms = std::max(floor_ms, span.start_ms);
  rules.lease_end_ms = span.end_ms;
  return time_ms < span.end_ms;
}

}  // namespace snowflake
