#include "snowflake/client.h"

#include <memory>

#include "conninfo.h"
#include "forks.h"
#include "holder.h"
#include "libpq.h"

namespace snowflake {

Client::Client(const std::string& connection_string, const Options& options)
    : make_reserve_(std::bind_front(reserve_by_libpq, read_conninfo(connection_string), options)),
      timeout_(options.timeout) {
  start();
}

Client::Client(Reserve reserve, const Options& options)
    : make_reserve_([own = std::move(reserve)](auto&) { return Reserve(std::cref(own)); }),
      timeout_(options.timeout) {
  start();
}

void Client::start() {
  if (timeout_.count() <= 0 || timeout_ > std::chrono::hours{1}) {
    throw SetupError("the timeout is " + std::to_string(timeout_.count()) +
                     " ms\nGive a time above 0 and up to an hour.");
  }
  watch_forks();
  auto holder = std::make_unique<Holder>(make_reserve_, timeout_, fork_count);
  layout_ = holder->await_layout();
  holder_ = holder.release();
}

Client::~Client() {
  if (holder_.load()->forks == fork_count) delete holder_.load();
}

int64_t Client::next_id() {
  Holder* holder = holder_;
  return (holder->forks == fork_count ? *holder : own_holder()).next_id();
}

void Client::close() {
  is_closed_ = true;
  if (Holder* holder = holder_; holder->forks == fork_count) holder->close();
}

// A parent's holder is left as it is: its thread is not here, and its mutex may be locked.
[[gnu::noinline]] Holder& Client::own_holder() {
  Holder* holder = holder_;
  if (holder->forks == fork_count) return *holder;
  auto own = std::make_unique<Holder>(make_reserve_, timeout_, fork_count);
  if (holder_.compare_exchange_strong(holder, own.get())) holder = own.release();
  if (is_closed_) holder->close();
  return *holder;
}

}  // namespace snowflake
