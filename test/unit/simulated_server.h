// A server for the core's window to run on: shared memory, a disk, locks and a clock.
#pragma once

#include <memory>

#include "core/window.h"

#include "fibers.h"
#include "support.h"

namespace snowflake::testing {

// What a crash loses.
struct Memory {
  std::array<BasicShard<SteppedAtomic>, 8> shards{};
  SteppedAtomic<uint64_t> generation;
  SteppedAtomic<int64_t> issued_below_ms;
  BasicClockGuard<SteppedAtomic> clock_guard;

  const void* horizon_locker = nullptr;
  bool is_locked = false;  // over these two
  KnownHorizon known{};
  Tenure tenure{};

  void under_lock(auto action) {
    Fiber::step();
    while (is_locked) Fiber::yield();
    is_locked = true;
    action();
    is_locked = false;
  }
};

struct Disk {
  StoredHorizon horizon{};
  uint64_t lsn = 0;
};

struct Machine {
  std::unique_ptr<Memory> memory;
  Disk written;
  Disk flushed;
  int64_t clock_error_ms = 0;
};

// What all machines share.
struct World {
  Random& random;
  Configuration configuration;
  int64_t now_us = kNowMs * 1000;
};

struct SimulatedHost {
  World* world = nullptr;
  Machine* machine = nullptr;
  bool has_news = false;     // of a setting or of the catalog
  bool is_canceled = false;  // its fiber must start again

  int64_t wall_us() const { return monotonic_us() + machine->clock_error_ms * 1000; }
  int64_t monotonic_us() const {
    Fiber::step();
    return world->now_us;
  }

  Memory& shared() const { return *machine->memory; }

  bool lock(bool wait) {
    may_fail();
    while (shared().horizon_locker != nullptr) {
      if (!wait) return false;
      Fiber::yield();
    }
    shared().horizon_locker = this;
    return true;
  }
  void unlock() const {
    if (shared().horizon_locker == this) shared().horizon_locker = nullptr;
  }

  StoredHorizon read() {
    may_fail();
    const int64_t live_ms = machine->written.horizon.live_ms;
    may_fail();
    return {live_ms, machine->written.horizon.dumped_ms};
  }
  uint64_t write(int64_t time_ms) {
    may_fail();
    machine->written.horizon.live_ms = time_ms;
    may_fail();
    machine->written.horizon.dumped_ms = time_ms;
    return ++machine->written.lsn;
  }

  void with_known(auto action) const {
    shared().under_lock([&] { action(shared().known); });
  }

  bool is_durable(uint64_t lsn) const {
    Fiber::step();
    return machine->flushed.lsn >= lsn;
  }
  void make_durable(uint64_t lsn) {
    may_fail();
    if (!is_durable(lsn)) machine->flushed = machine->written;
  }

  Configuration configure() {
    has_news = false;
    return world->configuration;
  }
  bool is_stale() const { return has_news; }

  Span lease_span(int64_t time_ms) const {
    Span span{};
    shared().under_lock([&] { span = shared().tenure.span_for(time_ms); });
    return span;
  }

  static void save_clock_guard() {}

  // Where the server may raise an error.
  void may_fail() {
    Fiber::step();
    if (!world->random.one_in(200)) return;
    unlock();
    is_canceled = true;
    Fiber::yield();
  }
};

}  // namespace snowflake::testing
