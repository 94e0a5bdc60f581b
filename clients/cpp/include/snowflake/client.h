// Unique, time-ordered 64-bit IDs, made in this process on shards that PostgreSQL lends.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "core/layout.h"

#include "snowflake/errors.h"

namespace snowflake {

// The row of snowflake_reserve.
struct Reservation {
  int64_t shard;
  int64_t start_ms;
  int64_t end_ms;
  int64_t now_ms;
  std::string layout;
};

// Calls snowflake_reserve with these, or throws. It runs on a thread of the client's.
using Reserve =
    std::function<Reservation(std::optional<int64_t> shard, std::optional<int64_t> end_ms)>;

struct Options {
  std::string schema{};                       // the extension's, if it is not on the search_path
  std::chrono::milliseconds timeout{10'000};  // the longest wait for the database
};

// Takes a layout as the server prints it. Throws std::invalid_argument.
Layout read_layout(std::string_view text);

// Throws std::out_of_range.
Fields decode(int64_t id, const Layout& layout);

class Holder;

// Any thread may call it, and so may a forked child. Its errors are those of errors.h.
class Client {
 public:
  // These return with the first span, so that a fault in the set-up shows at once.
  explicit Client(const std::string& connection_string, const Options& options = {});
  explicit Client(Reserve reserve, const Options& options = {});
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;
  ~Client();

  int64_t next_id();
  Fields decode(int64_t id) const { return snowflake::decode(id, layout_); }

  // Stops renewing. It cancels a request that is under way, or waits for a Reserve of yours. A
  // signal handler may call it. The shard is free again when its span ends.
  void close();

 private:
  void start();
  Holder& own_holder();

  std::function<Reserve(const std::atomic<bool>& is_closed)> make_reserve_;  // for each process
  std::chrono::milliseconds timeout_;
  Layout layout_{};
  std::atomic<Holder*> holder_;  // owned, unless it is a parent process's
  std::atomic<bool> is_closed_ = false;
};

}  // namespace snowflake
