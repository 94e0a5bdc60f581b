// What the client does about fork().
#pragma once

#include <atomic>
#include <cstdint>

namespace snowflake {

// Higher in a child than in its parent, whatever their process ids.
extern std::atomic<uint64_t> fork_count;

void watch_forks();

// libpq takes locks of OpenSSL and of the resolver. A child that inherits one of them locked would
// hang at its first connection, so fork() waits while a thread holds a ForkBar.
class ForkBar {
 public:
  ForkBar() { raise(); }
  ForkBar(const ForkBar&) = delete;
  ForkBar& operator=(const ForkBar&) = delete;
  ~ForkBar() { lower(); }

  // For the time that its thread waits.
  static void lower();
  static void raise();
};

}  // namespace snowflake
