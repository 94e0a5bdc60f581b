#include "forks.h"

#include <pthread.h>

#include <chrono>
#include <new>
#include <thread>

namespace snowflake {
namespace {

constexpr std::chrono::microseconds kForkPoll{200};
std::atomic<int> bars = 0, forks_under_way = 0;

void before_fork() {
  ++forks_under_way;
  // A thread that takes longer is waiting for a name server.
  const auto until = std::chrono::steady_clock::now() + std::chrono::seconds{1};
  while (bars > 0 && std::chrono::steady_clock::now() < until) {
    std::this_thread::sleep_for(kForkPoll);
  }
}

void in_child() {
  ++fork_count;
  bars = forks_under_way = 0;
}

}  // namespace

std::atomic<uint64_t> fork_count = 0;

void watch_forks() {
  static const int failure = pthread_atfork(
      before_fork, [] { --forks_under_way; }, in_child);
  if (failure != 0) throw std::bad_alloc();
}

void ForkBar::lower() { --bars; }

void ForkBar::raise() {
  for (++bars; forks_under_way > 0; ++bars) {
    --bars;
    std::this_thread::sleep_for(kForkPoll);
  }
}

}  // namespace snowflake
