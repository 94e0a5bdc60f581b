// Holders that renew their leases in etcd once a second, through the extension's own client.
// Prints an empty line when all have their shards, waits for one, and then prints the milliseconds
// that each renewal took from when it was due.
//
// Usage: etcd_holders URL HOLDERS SHARDS_EACH SECONDS
#include <algorithm>
#include <chrono>
#include <cstring>
#include <deque>
#include <iostream>
#include <syncstream>
#include <thread>

#include "core/registry_arena.h"

#include "leases/etcd/store.h"

namespace snowflake {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

class EtcdHolder {
 public:
  EtcdHolder(const char* url, int32_t number, int32_t shard_count)
      : store_(etcd::parse_address(url), [] { return false; }),
        shards_{number * shard_count, (number + 1) * shard_count - 1} {
    id_.back() = 1;
    std::memcpy(id_.data(), &number, sizeof number);
  }

  void renew() {
    const int64_t now_ms = std::chrono::system_clock::now().time_since_epoch() / 1ms;
    const LeaseRequest request{id_, {}, ++requests_, {&shards_, 1}, false, 30'000, now_ms, 0};
    HeapArena arena;
    const std::span<const LeaseRow> rows = store_.lease(request, arena).rows;
    if (rows.size() != 1 || !rows[0].is_granted) throw std::runtime_error("a lease was refused");
  }

 private:
  etcd::Store store_;
  ShardRange shards_;
  HolderId id_{};
  int64_t requests_ = 0;
};

void keep_renewing(EtcdHolder& holder, Clock::time_point due, int seconds) {
  for (int done = 0; done < seconds; ++done, due += 1s) {
    std::this_thread::sleep_until(due);
    holder.renew();
    std::osyncstream(std::cout) << (Clock::now() - due) / 1.0ms << '\n';
  }
}

}  // namespace
}  // namespace snowflake

int main(int argc, char** argv) try {
  using namespace snowflake;
  if (argc != 5) return 2;
  const int count = std::stoi(argv[2]);
  std::deque<EtcdHolder> holders;
  for (int i = 0; i < count; ++i) holders.emplace_back(argv[1], i, std::stoi(argv[3])).renew();
  std::cout << std::endl;
  std::cin.get();

  const Clock::time_point start = Clock::now() + 200ms;
  std::deque<std::jthread> threads;
  for (int i = 0; i < count; ++i) {
    threads.emplace_back(keep_renewing, std::ref(holders[i]), start + 1'000'000us * i / count,
                         std::stoi(argv[4]));
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << std::endl;
  return 1;
}
