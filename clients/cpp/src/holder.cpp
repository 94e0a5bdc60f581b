#include "holder.h"

#include <poll.h>

#include <csignal>

namespace snowflake {
namespace {

using std::chrono::microseconds;
using std::chrono::milliseconds;

constexpr milliseconds kLeastPause{20};  // between two requests
constexpr milliseconds kRetry{1000};
constexpr milliseconds kFresh{100};  // for so long a failure answers callers, without a new request
constexpr const char* kClosed = "the client is closed\nCreate a new client.";

int64_t in_us(Monotonic::time_point time) { return time.time_since_epoch() / microseconds{1}; }

Layout layout_of(const Reservation& grant) {
  try {
    const Layout layout = read_layout(grant.layout);
    if (grant.shard >= 0 && grant.shard < layout.shard_count() && grant.now_ms >= 0 &&
        std::max(grant.now_ms, grant.end_ms) <= kLatestEpochMs) {
      return layout;
    }
  } catch (const std::invalid_argument&) {  // as for a number that does not fit
  }
  throw SetupError("cannot read the reply for shard " + std::to_string(grant.shard) + " of '" +
                   grant.layout + "'\nReturn the row of snowflake_reserve.");
}

}  // namespace

Layout Holder::await_layout() {
  Lock lock(mutex_);
  for (const auto since = Monotonic::now(); !tenure_;) await_span(lock, since);
  return tenure_->layout();
}

// It takes no lock, since a signal handler may have interrupted the thread that holds it. The
// renewing thread ends when it next wakes.
void Holder::close() {
  is_closed_ = true;
  open_until_ = Monotonic::time_point{};
  while (is_requesting_) poll(nullptr, 0, 1);
}

Holder::~Holder() {
  Lock lock(mutex_);
  is_closed_ = true;
  lock.unlock();
  wanted_.notify_one();
  if (renewer_.joinable()) renewer_.join();
}

int64_t Holder::take_from_new_tick() {
  Lock lock(mutex_);
  for (const auto since = Monotonic::now();;) {
    const auto now = Monotonic::now();
    if (const int64_t id = take(now); id >= 0) return id;
    if (tenure_ && !is_closed_) {
      notice_suspension();
      if (const int64_t pause_us = tenure_->pause_us(in_us(now)); pause_us > 0) {
        answered_.wait_for(lock, microseconds{pause_us});
        continue;
      }
      if (const auto tick = tenure_->take_tick(in_us(now))) return open(*tick);
    }
    await_span(lock, since);
  }
}

int64_t Holder::open(Fields tick) {
  // As on the server, a quiet tick's sequence carries on, so that id % 16 stays even.
  const Layout& layout = tenure_->layout();
  const int64_t count = layout.sequence_count();
  const int64_t reached = layout.decode(last_id_).sequence + 1;
  tick.sequence = reached > count / 2 ? 0 : reached & (count - 1) / 8;
  const int64_t id = layout.compose(tick);
  last_id_ = id;
  publish_tick_end();
  return id;
}

void Holder::publish_tick_end() {
  open_until_ = Monotonic::time_point{microseconds{tenure_->tick_ends_at_us()}};
  if (is_closed_) open_until_ = Monotonic::time_point{};
}

// The monotonic clock stands still while a machine is suspended, and the wall clock goes on. The
// spans may then be long past, or be in use in other copies of a snapshot.
void Holder::notice_suspension() {
  const int64_t old_wall_us = wall_us_, old_lead_us = wall_lead_us_;
  Monotonic::time_point before;
  do {  // again if the thread was stopped between the two readings
    before = Monotonic::now();
    wall_us_ = std::chrono::system_clock::now().time_since_epoch() / microseconds{1};
  } while (Monotonic::now() - before > milliseconds{100});
  wall_lead_us_ = wall_us_ - in_us(before);
  // A wall clock that stands still is a test's.
  if (std::abs(wall_lead_us_ - old_lead_us) <= 1'000'000 || wall_us_ == old_wall_us) return;
  if (tenure_) tenure_->drop_spans();
  open_until_ = Monotonic::time_point{};
  held_shard_ = held_end_ms_ = std::nullopt;
  failure_ = nullptr;
  resumed_ = before;
}

void Holder::await_span(Lock& lock, Monotonic::time_point since) {
  if (is_closed_) throw ClosedError(kClosed);
  if (failure_ && failure_sent_ >= since - kFresh) std::rethrow_exception(failure_);
  if (Monotonic::now() >= since + timeout_) {
    throw_driver_error("timed out after " + std::to_string(timeout_.count()) + " ms");
  }
  if (!renewer_.joinable()) renewer_ = std::thread(&Holder::keep_renewing, this);
  is_wanted_ = true;
  wanted_.notify_one();
  answered_.wait_until(lock, std::min(since + timeout_, Monotonic::now() + kFresh));  // or closed
}

Reservation Holder::request(const Reserve& reserve, std::optional<int64_t> shard,
                            std::optional<int64_t> end_ms) {
  is_requesting_ = true;
  const std::shared_ptr<void> at_exit(nullptr, [this](void*) { is_requesting_ = false; });
  if (is_closed_) throw ClosedError(kClosed);
  try {
    return reserve(shard, end_ms);
  } catch (const Error&) {
    throw;
  } catch (const std::exception& cause) {
    throw_driver_error(cause.what());
  }
}

void Holder::keep_renewing() {
  sigset_t signals;  // they are for the application's threads
  sigfillset(&signals);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);

  const Reserve reserve = make_reserve_(is_closed_);
  for (Lock lock(mutex_); !is_closed_;) {
    notice_suspension();
    const auto shard = held_shard_, end_ms = held_end_ms_;
    const auto sent = Monotonic::now();
    lock.unlock();
    try {
      const Reservation grant = request(reserve, shard, end_ms);
      lock.lock();
      accept(grant, sent);
      failure_ = nullptr;
    } catch (const std::exception&) {
      if (!lock) lock.lock();
      failure_ = std::current_exception();
      failure_sent_ = sent;
    }
    is_wanted_ = false;
    answered_.notify_all();

    const auto now = Monotonic::now();
    const int64_t remaining_ms = tenure_ ? tenure_->remaining_ms(in_us(now)) : 0;
    const milliseconds third = remaining_ms > 0 ? milliseconds{remaining_ms / 3} : kRetry;
    const auto due = now + (failure_ ? std::min(third, kRetry) : third);
    wanted_.wait_until(lock, now + kLeastPause, [&] { return is_closed_.load(); });
    wanted_.wait_until(lock, due, [&] { return is_closed_ || is_wanted_; });
  }
}

void Holder::accept(const Reservation& grant, Monotonic::time_point sent) {
  notice_suspension();
  if (sent < resumed_) return;
  held_shard_ = grant.shard;
  held_end_ms_ = grant.end_ms;
  const Layout layout = layout_of(grant);
  if (!tenure_) {
    tenure_.emplace(layout);
    step_ = int64_t{1} << layout.sequence_shift();
    last_id_ = sequence_mask_ = (layout.sequence_count() - 1) * step_;  // a spent tick
  } else if (layout != tenure_->layout()) {
    throw SetupError("the database's layout changed to " + grant.layout + "\nCreate a new client.");
  }
  tenure_->accept(grant, in_us(sent), in_us(Monotonic::now()));
  if (open_until_.load() != Monotonic::time_point{}) publish_tick_end();
}

}  // namespace snowflake
