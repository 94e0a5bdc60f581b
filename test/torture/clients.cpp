// The torture run's clients. They take IDs from whichever server is the primary, keep every one
// that arrives, and check them all at the end. An empty line of input asks for progress, and
// any other ends the run.
//
// The portable edition promises only for transactions that write and commit. With `portable`, the
// IDs of the others are checked for their order, and not kept.
//
// Usage: clients CONNINFO CLIENT_COUNT SEED [portable]
#include <libpq-fe.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <iostream>
#include <memory>
#include <mutex>
#include <random>
#include <string>
#include <thread>
#include <vector>

namespace {

// The IDs of each stream must ascend. Two name a shard, and the last uses snowflake.shard_id, which
// is a range that starts at shard 1. The portable edition takes no range.
constexpr int kStreams = 3;
constexpr int kRangeStream = 2;

// Consecutive IDs, so that a hundred million fit in little memory.
struct Run {
  int64_t first;
  int64_t last;
};

bool is_portable;
std::atomic<bool> stopping;
std::atomic<int64_t> received;
std::atomic<int64_t> spilled;  // IDs on the range's other shards, in the default layout
std::atomic<int64_t> inversions;
std::atomic<int64_t> strange_errors;
thread_local bool was_warned;  // as by a commit whose wait for the standby was cancelled
std::mutex highest_mutex;
std::array<int64_t, kStreams> highest_received;

int64_t raise_highest(int stream, int64_t id) {
  const std::lock_guard lock(highest_mutex);
  return highest_received[stream] = std::max(highest_received[stream], id);
}

std::string random_statement(int stream, std::mt19937_64& random) {
  const std::string on = stream == kRangeStream ? "" : std::to_string(stream);
  const auto count = [&](uint64_t most) { return std::to_string(1 + random() % most); };
  const std::array<std::string, 3> queries{
      "SELECT snowflake_nextval(" + on + ")",
      "SELECT snowflake_nextval(" + on + ") FROM generate_series(1, " + count(2000) + ")",
      "SELECT snowflake_nextval_batch(" + count(is_portable ? 3000 : 30'000) +
          (on.empty() ? "" : ", ") + on + ")"};
  const std::string& query = queries[random() % queries.size()];
  if (is_portable && random() % 8 != 0) {
    // A batch makes a write of its own.
    return &query == &queries.back() ? query : query + "; INSERT INTO commits DEFAULT VALUES";
  }
  return !is_portable && random() % 2 == 0 ? query : "BEGIN; " + query + "; ROLLBACK";
}

// A lost connection, a cancel, a server on its way down, or one of our refusals.
bool is_expected(const PGresult* error) {
  const char* state = PQresultErrorField(error, PG_DIAG_SQLSTATE);
  return state == nullptr || std::string_view(state).starts_with("57") ||
         (!is_portable && std::string_view(state).starts_with("55S"));
}

// Row by row, so that IDs count even if the server dies before the statement ends.
bool take_ids(PGconn* connection, std::mt19937_64& random, std::vector<Run>& kept) {
  const auto stream = static_cast<int>(random() % (is_portable ? kRangeStream : kStreams));
  int64_t previous = raise_highest(stream, 0);
  const std::string statement = random_statement(stream, random);
  if (PQsendQuery(connection, statement.c_str()) == 0) return false;
  PQsetSingleRowMode(connection);

  std::vector<Run> runs;
  int64_t count = 0;
  bool succeeded = true;
  was_warned = false;
  while (PGresult* result = PQgetResult(connection)) {
    if (PQresultStatus(result) == PGRES_FATAL_ERROR) {
      succeeded = false;
      if (!is_expected(result) && ++strange_errors < 10) std::cerr << PQresultErrorMessage(result);
    }
    for (int row = 0; row < PQntuples(result); ++row) {
      const int64_t id = std::strtoll(PQgetvalue(result, row, 0), nullptr, 10);
      if (id <= previous) ++inversions;
      previous = id;
      if ((id >> 10 & 8191) > 1) ++spilled;
      if (runs.empty() || runs.back().last != id - 1) runs.push_back({id, id});
      runs.back().last = id;
    }
    count += PQntuples(result);
    PQclear(result);
  }
  if (!is_portable || (succeeded && !was_warned && !statement.ends_with("ROLLBACK"))) {
    kept.insert(kept.end(), runs.begin(), runs.end());
    received += count;
    raise_highest(stream, previous);
  }
  return succeeded;
}

void run_client(const char* conninfo, uint64_t seed, std::vector<Run>& runs) {
  std::mt19937_64 random(seed);
  while (!stopping) {
    const std::unique_ptr<PGconn, void (*)(PGconn*)> connection(PQconnectdb(conninfo), PQfinish);
    PQsetNoticeProcessor(
        connection.get(), [](void*, const char*) { was_warned = true; }, nullptr);
    while (!stopping && take_ids(connection.get(), random, runs)) {
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
  }
}

int64_t count_duplicates(const std::vector<std::vector<Run>>& by_client) {
  std::vector<Run> runs;
  for (const auto& own : by_client) runs.insert(runs.end(), own.begin(), own.end());
  std::sort(runs.begin(), runs.end(), [](Run a, Run b) { return a.first < b.first; });
  int64_t duplicates = 0;
  int64_t highest = -1;
  for (const Run& run : runs) {
    duplicates += std::max<int64_t>(std::min(highest, run.last) - run.first + 1, 0);
    highest = std::max(highest, run.last);
  }
  return duplicates;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 4 && argc != 5) return 2;
  is_portable = argc == 5;
  std::vector<std::vector<Run>> runs(std::strtoul(argv[2], nullptr, 10));
  {
    std::vector<std::jthread> clients;
    clients.reserve(runs.size());
    uint64_t seed = std::strtoull(argv[3], nullptr, 10);
    for (auto& own : runs) clients.emplace_back(run_client, argv[1], seed++, std::ref(own));
    for (std::string line; std::getline(std::cin, line) && line.empty();)
      std::cout << received << std::endl;
    stopping = true;
  }
  std::cout << "ids=" << received << " duplicates=" << count_duplicates(runs)
            << " spilled=" << spilled << " inversions=" << inversions
            << " errors=" << strange_errors << std::endl;
}
