// Times the C++ client. bench/parts/clients.py explains the arguments and the output.
#include <iostream>
#include <thread>

#include "snowflake/client.h"

namespace {

using Clock = std::chrono::steady_clock;

double seconds(int count, auto call) {
  const auto start = Clock::now();
  for (int n = 0; n < count; ++n) call();
  return std::chrono::duration<double>(Clock::now() - start).count();
}

}  // namespace

int main(int, char** arguments) {
  const std::string mode = arguments[1], url = arguments[2];
  const int count = std::stoi(arguments[3]);
  const auto start = Clock::now();
  snowflake::Client ids(url);
  ids.next_id();
  std::cout << "first " << std::chrono::duration<double>(Clock::now() - start).count() << '\n';
  if (mode == "calls") {
    for (int round = 0; round < 400; ++round) {
      std::cout << "ours " << seconds(count, [&] { ids.next_id(); }) / count << '\n';
      std::cout << "clock " << seconds(count, [] { Clock::now(); }) / count << '\n';
    }
  } else {
    for (int n = 0; n < count; ++n) {
      std::cout << "call " << seconds(1, [&] { ids.next_id(); }) << '\n';
      std::this_thread::sleep_for(std::chrono::milliseconds{1});
    }
  }
}
