// One process's generator, and the thread that renews its span.
#pragma once

#include <condition_variable>
#include <exception>
#include <mutex>
#include <thread>

#include "tenure.h"

namespace snowflake {

using Monotonic = std::chrono::steady_clock;
using MakeReserve = std::function<Reserve(const std::atomic<bool>& is_closed)>;

class Holder {
 public:
  Holder(const MakeReserve& make_reserve, std::chrono::milliseconds timeout, uint64_t forks)
      : forks(forks), make_reserve_(make_reserve), timeout_(timeout) {}
  ~Holder();

  int64_t next_id() {
    const int64_t id = take(Monotonic::now());
    return id >= 0 ? id : take_from_new_tick();
  }
  Layout await_layout();
  void close();

  const uint64_t forks;  // how many had led to the process that made it

 private:
  using Lock = std::unique_lock<std::mutex>;

  // A tick is taken whole, so the ID after the last is ours whatever the clock says. The time only
  // keeps it fresh. Gives -1 if the tick is past or spent.
  int64_t take(Monotonic::time_point now) {
    if (now >= open_until_.load(std::memory_order_acquire)) return -1;
    for (int64_t id = last_id_; (id & sequence_mask_) != sequence_mask_;) {
      if (last_id_.compare_exchange_weak(id, id + step_)) return id + step_;
    }
    return -1;
  }

  int64_t take_from_new_tick();
  int64_t open(Fields tick);
  void await_span(Lock& lock, Monotonic::time_point since);
  void keep_renewing();
  Reservation request(const Reserve& reserve, std::optional<int64_t> shard,
                      std::optional<int64_t> end_ms);
  void accept(const Reservation& grant, Monotonic::time_point sent);
  void publish_tick_end();
  void notice_suspension();

  std::atomic<int64_t> last_id_ = 0;
  std::atomic<Monotonic::time_point> open_until_{};
  int64_t sequence_mask_ = 0;  // these two are set once, before a tick is open
  int64_t step_ = 0;

  std::atomic<bool> is_closed_ = false, is_requesting_ = false;

  const MakeReserve& make_reserve_;
  const std::chrono::milliseconds timeout_;
  std::mutex mutex_;  // for all that follows
  std::condition_variable wanted_, answered_;
  std::thread renewer_;
  std::optional<Tenure> tenure_;
  std::exception_ptr failure_;
  Monotonic::time_point failure_sent_;
  bool is_wanted_ = false;
  std::optional<int64_t> held_shard_, held_end_ms_;
  int64_t wall_us_ = 0, wall_lead_us_ = 0;  // at the last look; the lead is over Monotonic
  Monotonic::time_point resumed_;
};

}  // namespace snowflake
