// Preloaded, it gives a program the wall clock that test/lib/Clock.pm sets.
//
// PostgreSQL reads the clock in signal handlers. libfaketime locks and allocates there, which hangs
// a backend or damages its heap. So this makes only system calls.
#include <sys/syscall.h>
#include <sys/time.h>
#include <unistd.h>

#include <array>
#include <charconv>
#include <cstdint>
#include <cstdlib>
#include <ctime>

namespace {

constexpr int64_t kMillion = 1'000'000;

// Read once, since PostgreSQL moves its environment about.
std::array<char, 4096> link_path;

[[gnu::constructor]] void find_link() {
  const char* path = std::getenv("FAKE_CLOCK_LINK");
  for (size_t i = 0; path != nullptr && path[i] != '\0' && i + 1 < link_path.size(); ++i) {
    link_path[i] = path[i];
  }
}

// The link's target is "=" and a time that stands still, or "~" and an offset, in microseconds.
timespec wall_clock() {
  timespec now{};
  syscall(SYS_clock_gettime, CLOCK_REALTIME, &now);
  if (link_path[0] == '\0') return now;
  std::array<char, 32> target{};
  const ssize_t length = readlink(link_path.data(), target.data(), target.size());
  if (length < 2) return now;
  int64_t micros = 0;
  std::from_chars(target.data() + 1, target.data() + length, micros);
  if (target[0] == '~') micros += now.tv_sec * kMillion + now.tv_nsec / 1000;
  const int64_t fraction = (micros % kMillion + kMillion) % kMillion;
  return {(micros - fraction) / kMillion, fraction * 1000};
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's are reserved.
extern "C" int clock_gettime(clockid_t clock, timespec* result) noexcept {
  if (clock != CLOCK_REALTIME && clock != CLOCK_REALTIME_COARSE) {
    return static_cast<int>(syscall(SYS_clock_gettime, clock, result));
  }
  *result = wall_clock();
  return 0;
}

extern "C" int gettimeofday(timeval* result, void* /*zone*/) noexcept {
  const timespec now = wall_clock();
  *result = {now.tv_sec, now.tv_nsec / 1000};
  return 0;
}

extern "C" time_t time(time_t* result) noexcept {
  const time_t now = wall_clock().tv_sec;
  if (result != nullptr) *result = now;
  return now;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
