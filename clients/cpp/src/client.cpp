#include "snowflake/client.h"

#include <pthread.h>

#include <memory>

#include "holder.h"
#include "libpq.h"

namespace snowflake {
namespace {

// Higher in a child than in its parent, whatever their process ids.
std::atomic<uint64_t> forks = 0;

void count_forks() {
  static const int failure = pthread_atfork(nullptr, nullptr, [] { ++forks; });
  if (failure != 0) throw std::bad_alloc();
}

}  // namespace

Client::Client(const std::string& connection_string, const Options& options)
    : Client(reserve_by_libpq(connection_string, options), options) {}

Client::Client(Reserve reserve, const Options& options)
    : reserve_(std::move(reserve)), timeout_(options.timeout) {
  if (timeout_.count() <= 0 || timeout_ > std::chrono::hours{1}) {
    throw SetupError("the timeout is " + std::to_string(timeout_.count()) +
                     " ms\nGive a time above 0 and up to an hour.");
  }
  count_forks();
  auto holder = std::make_unique<Holder>(reserve_, timeout_, forks);
  layout_ = holder->await_layout();
  holder_ = holder.release();
}

Client::~Client() {
  if (holder_.load()->forks == forks) delete holder_.load();
}

int64_t Client::next_id() {
  Holder* holder = holder_;
  return (holder->forks == forks ? *holder : own_holder()).next_id();
}

void Client::close() {
  is_closed_ = true;
  own_holder().close();
}

// A parent's holder is left as it is: its thread is not here, and its mutex may be locked.
[[gnu::noinline]] Holder& Client::own_holder() {
  Holder* holder = holder_;
  if (holder->forks == forks) return *holder;
  auto own = std::make_unique<Holder>(reserve_, timeout_, forks);
  if (is_closed_) own->close();
  return holder_.compare_exchange_strong(holder, own.get()) ? *own.release() : *holder;
}

}  // namespace snowflake
