#include "libpq.h"

#include <poll.h>

#include <array>
#include <future>
#include <thread>

#include "conninfo.h"
#include "forks.h"

namespace snowflake {
namespace {

using Clock = std::chrono::steady_clock;
using Result = std::unique_ptr<PGresult, decltype(&PQclear)>;
using namespace std::chrono_literals;

constexpr auto kCancelTime = 2s;
// On a kept connection, before the client looks whether the server has room again.
constexpr int kKeptRequests = 30;

std::string within(Clock::duration time) { return " within " + std::to_string(time / 1ms) + " ms"; }

std::string statement_for(const std::string& schema) {
  std::string quoted = "\"";
  for (const char c : schema) quoted.append(c == '"' ? 2 : 1, c);
  return "CALL " + (schema.empty() ? "" : quoted + "\".") +
         "snowflake_reserve($1::integer, NULL, $2::bigint, NULL, NULL)";
}

// Connects anew for each request, so that clients take up none of max_connections. After a server
// had no room, it keeps the next connection that it gets.
class Driver {
 public:
  // A fifth of the timeout is for canceling, before the caller goes on.
  Driver(std::string conninfo, const Options& options, const std::atomic<bool>& is_closed)
      : conninfo_(std::move(conninfo)),
        statement_(statement_for(options.schema)),
        limit_(Clock::duration{options.timeout} * 4 / 5),
        is_closed_(is_closed) {}

  Reservation reserve(std::optional<int64_t> shard, std::optional<int64_t> end_ms) {
    const ForkBar bar;
    const auto until = Clock::now() + limit_;
    Connection kept = std::move(kept_);
    if (kept && keep_for_ > 0) return call(std::move(kept), shard, end_ms, until);

    std::string failures, sqlstate;
    const auto note = [&](const std::string& text) {
      failures += text.ends_with('\n') ? text : text + "\n";
    };
    const std::vector<Host> hosts = hosts_of(conninfo_);
    for (int hosts_left = static_cast<int>(hosts.size()); hosts_left-- > 0; ++first_host_) {
      const auto share = [&](int64_t tries) {
        return (until - Clock::now()) / (hosts_left + tries);
      };
      std::vector<Host> addresses;
      try {
        addresses = look_up(hosts[first_host_ % hosts.size()], share(1));
      } catch (const std::runtime_error& error) {
        note(error.what());
      }
      for (auto host = addresses.begin(); host != addresses.end() && !is_closed_; ++host) {
        try {
          return call(connect(*host, share(addresses.end() - host), kept), shard, end_ms, until);
        } catch (const Refused& error) {
          note(error.what());
          sqlstate = error.sqlstate();
        }
      }
    }
    throw_driver_error(failures, sqlstate);
  }

  ~Driver() {
    const ForkBar bar;
    kept_.reset();
  }

 private:
  // By one server. Another may do.
  struct Refused : UnavailableError {
    using UnavailableError::UnavailableError;
  };

  // Every wait is here. has_come waits for a moment itself.
  static bool wait(auto has_come, auto is_over) {
    ForkBar::lower();
    bool result = false;
    while (!(result = has_come()) && !is_over()) continue;
    ForkBar::raise();
    return result;
  }

  auto deadline(Clock::time_point until) const {
    return [this, until] { return is_closed_ || Clock::now() >= until; };
  }

  static bool wait_for_socket(PGconn* connection, short event, auto is_over) {
    pollfd socket{PQsocket(connection), event, 0};
    return wait([&] { return poll(&socket, 1, 10) > 0; }, is_over);
  }

  // Neither getaddrinfo nor PQcancel has a time limit, so each runs on a thread that can be left.
  static auto run_aside(auto action, auto is_over) {
    std::packaged_task<decltype(action())()> task(std::move(action));
    auto result = task.get_future();
    std::thread(std::move(task)).detach();
    const auto is_ready = [&] { return result.wait_for(10ms) == std::future_status::ready; };
    return wait(is_ready, is_over) ? std::optional(result.get()) : std::nullopt;
  }

  std::vector<Host> look_up(const Host& host, Clock::duration time) const {
    const bool is_socket = host.name.empty() || host.name.find_first_of("/@") == 0;
    if (is_socket || !host.address.empty()) return {host};
    const auto action = [host] {
      const ForkBar bar;
      return addresses_of(host);
    };
    if (auto found = run_aside(action, deadline(Clock::now() + time))) return *found;
    throw std::runtime_error("no address for " + host.name + within(time));
  }

  Connection connect(const Host& host, Clock::duration time, Connection& kept) {
    Connection connection = start_connecting(conninfo_, host);
    PGconn* const raw = connection.get();
    if (const auto seconds = std::strtol(setting_of(raw, "connect_timeout").c_str(), nullptr, 10);
        seconds > 0) {
      time = std::min<Clock::duration>(time, 1s * std::clamp(seconds, 2L, 3600L));
    }
    PQsetErrorVerbosity(raw, PQERRORS_VERBOSE);  // the only way to a refusal's SQLSTATE
    const auto is_over = deadline(Clock::now() + time);
    for (auto state = PGRES_POLLING_WRITING; state != PGRES_POLLING_OK;
         state = PQconnectPoll(raw)) {
      if (PQstatus(raw) == CONNECTION_BAD) {
        const std::string message = PQerrorMessage(raw);
        for (const char* mark : {" 53300:", "no more connections"}) {  // the server, PgBouncer
          if (message.find(mark) != std::string::npos) keep_for_ = kKeptRequests;
        }
        if (kept && keep_for_ > 0) return std::move(kept);
        throw Refused(message.substr(0, message.find("\nLOCATION:")));
      }
      if (!wait_for_socket(raw, state == PGRES_POLLING_READING ? POLLIN : POLLOUT, is_over)) {
        throw Refused("no answer from " + std::string(PQhost(raw)) + ", port " + host.port + "," +
                      within(time));
      }
    }
    PQsetErrorVerbosity(raw, PQERRORS_DEFAULT);
    kept.reset();
    return connection;
  }

  Reservation call(Connection connection, std::optional<int64_t> shard,
                   std::optional<int64_t> end_ms, Clock::time_point until) {
    PGconn* const raw = connection.get();
    const std::array texts{std::to_string(shard.value_or(0)), std::to_string(end_ms.value_or(0))};
    const std::array values{shard ? texts[0].c_str() : nullptr,
                            end_ms ? texts[1].c_str() : nullptr};
    PQsendQueryParams(raw, statement_.c_str(), 2, nullptr, values.data(), nullptr, nullptr, 0);
    Result row(nullptr, PQclear);
    if (!receive(raw, row, deadline(until))) {
      cancel(raw);
      throw_driver_error("no reply" + within(limit_));
    }
    if (PQntuples(row.get()) != 1 || PQnfields(row.get()) < 5) {
      const char* field = PQresultErrorField(row.get(), PG_DIAG_SQLSTATE);
      const std::string sqlstate = field != nullptr ? field : "";
      // The statement itself tells a standby. target_session_attrs would believe a pooler's stale
      // in_hot_standby.
      if (sqlstate == "25006") throw Refused(PQerrorMessage(raw), sqlstate);
      throw_driver_error(PQerrorMessage(raw), sqlstate);
    }
    if (keep_for_ > 0) {
      --keep_for_;
      kept_ = std::move(connection);
    }
    const auto number = [&](int column) { return std::stoll(PQgetvalue(row.get(), 0, column)); };
    return {number(0), number(1), number(2), number(3), PQgetvalue(row.get(), 0, 4)};
  }

  // Whether the statement has ended in time, well or not.
  static bool receive(PGconn* connection, Result& last, auto is_over) {
    for (;;) {
      while (PQisBusy(connection) != 0) {
        if (!wait_for_socket(connection, POLLIN, is_over)) return false;
        if (PQconsumeInput(connection) == 0) throw_driver_error(PQerrorMessage(connection));
      }
      PGresult* const result = PQgetResult(connection);
      if (result == nullptr) return true;
      last.reset(result);
    }
  }

  // A backend that waits for a lock or a standby does not notice a closed connection. A cancel ends
  // one wait for a standby, and the call may come to another. The reply is not used: its grant may
  // not have reached the standby.
  void cancel(PGconn* connection) const {
    const auto start = Clock::now();
    const auto is_over = [&] {  // close() waits for this
      const auto spent = Clock::now() - start;
      return spent >= kCancelTime || (is_closed_ && spent >= limit_ / 4);
    };
    Result unused(nullptr, PQclear);
    for (auto pause = 100ms; !is_over(); pause *= 2) {
      const std::shared_ptr<PGcancel> request(PQgetCancel(connection), PQfreeCancel);
      run_aside([request] { return PQcancel(request.get(), std::array<char, 256>{}.data(), 256); },
                is_over);
      const auto again = Clock::now() + pause;
      if (receive(connection, unused, [&] { return is_over() || Clock::now() >= again; })) return;
    }
  }

  const std::string conninfo_, statement_;
  const Clock::duration limit_;
  const std::atomic<bool>& is_closed_;
  size_t first_host_ = 0;  // the one that answered last
  Connection kept_{nullptr, PQfinish};
  int keep_for_ = 0;
};

}  // namespace

Reserve reserve_by_libpq(const std::string& conninfo, const Options& options,
                         const std::atomic<bool>& is_closed) {
  return std::bind_front(&Driver::reserve, std::make_shared<Driver>(conninfo, options, is_closed));
}

}  // namespace snowflake
