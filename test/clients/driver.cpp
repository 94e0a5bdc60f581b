// Drives the C++ client by the commands of test/lib/Driver.pm.
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <deque>
#include <future>
#include <iostream>
#include <memory>
#include <sstream>
#include <thread>
#include <vector>

#include "snowflake/client.h"

namespace {

using snowflake::Client;
using std::to_string;

int record_file;
std::vector<Client*> clients;  // never destroyed, as by a program that forgets them
std::atomic<int64_t> last_id;

std::string take(Client& client, int64_t count) {
  std::string runs;
  int64_t first = -1, start = -1, last = -1;
  const auto end_run = [&] {
    if (start >= 0) runs += to_string(start) + " " + to_string(last) + "\n";
  };
  const auto record = [&] {
    end_run();
    last_id = last;
    if (write(record_file, runs.data(), runs.size()) < 0) abort();
  };
  try {
    for (int64_t n = 0; n < count; ++n) {
      const int64_t id = client.next_id();
      if (id <= last) throw std::logic_error("inversion");
      if (n == 0) first = id;
      if (n == 0 || id != last + 1) {
        end_run();
        start = id;
      }
      last = id;
    }
  } catch (const std::exception&) {
    record();
    throw;
  }
  record();
  return to_string(first) + " " + to_string(last);
}

snowflake::Reserve script(std::istream& in) {
  auto rows = std::make_shared<std::deque<std::pair<int, snowflake::Reservation>>>();
  snowflake::Reservation row;
  for (int delay_ms; in >> delay_ms >> row.shard >> row.start_ms >> row.end_ms >> row.now_ms;) {
    std::getline(in, row.layout, ';');
    rows->emplace_back(delay_ms, row);
  }
  return [rows](auto, auto) {
    if (rows->empty()) throw std::runtime_error("the script has ended");
    const auto [delay_ms, reply] = rows->front();
    rows->pop_front();
    std::this_thread::sleep_for(std::chrono::milliseconds{delay_ms});
    return reply;
  };
}

void in_children(int children, int64_t count) {
  for (int n = 0; n < children; ++n) {
    if (fork() != 0) continue;
    try {
      take(*clients.back(), count);
      delete clients.back();
    } catch (const snowflake::Error&) {
      _exit(1);
    }
    _exit(0);
  }
  bool has_failed = false;
  for (int status; wait(&status) > 0;) has_failed = has_failed || status != 0;
  if (has_failed) throw snowflake::UnavailableError("a child failed");
}

void in_threads(int threads, int64_t count) {
  std::vector<std::future<std::string>> results(threads);
  for (int n = 0; n < threads; ++n) {
    results[n] =
        std::async(std::launch::async, take, std::ref(*clients[n % clients.size()]), count);
  }
  for (auto& result : results) result.get();
}

std::string run(std::istringstream in) {
  std::string command, schema, text;
  int64_t number = 0, count = 0;
  in >> command >> number;
  if (command == "connect") {
    std::getline(std::getline(in.ignore(), schema, '\t'), text);
    clients.push_back(new Client(text, {schema, std::chrono::milliseconds{number}}));
  } else if (command == "script") {
    clients.push_back(new Client(script(in), {.timeout = std::chrono::milliseconds{number}}));
  } else if (command == "take") {
    return take(*clients.back(), number);
  } else if (command == "last") {
    return to_string(last_id);
  } else if (command == "decode") {
    const auto fields = std::getline(in, text) ? decode(number, snowflake::read_layout(text))
                                               : clients.back()->decode(number);
    return to_string(fields.time_ms) + " " + to_string(fields.shard) + " " +
           to_string(fields.sequence);
  } else if (command == "fork" && in >> count) {
    in_children(static_cast<int>(number), count);
  } else if (command == "threads" && in >> count) {
    in_threads(static_cast<int>(number), count);
  } else if (command == "close") {
    clients.back()->close();
  } else if (command == "atexit") {
    std::atexit([] { take(*clients.back(), 5000); });
  } else if (command == "forget") {
    delete clients.back();
    clients.pop_back();
  } else {
    abort();
  }
  return "";
}

std::string kind_of(const snowflake::Error& error) {
  if (dynamic_cast<const snowflake::UnavailableError*>(&error)) return "UnavailableError";
  if (dynamic_cast<const snowflake::PoolFullError*>(&error)) return "PoolFullError";
  if (dynamic_cast<const snowflake::ClockError*>(&error)) return "ClockError";
  if (dynamic_cast<const snowflake::SetupError*>(&error)) return "SetupError";
  return dynamic_cast<const snowflake::ClosedError*>(&error) ? "ClosedError" : "Error";
}

}  // namespace

int main(int, char** arguments) {
  record_file = open(arguments[1], O_WRONLY | O_APPEND | O_CREAT, 0644);
  std::signal(SIGUSR2, [](int) { clients.back()->close(); });
  for (std::string line; std::getline(std::cin, line) && !line.empty();) {
    try {
      line = "ok " + run(std::istringstream(line));
    } catch (const snowflake::Error& error) {
      line = kind_of(error) + " [" + error.sqlstate() + "] " + error.what();
    } catch (const std::logic_error& error) {
      line = std::string("invalid ") + error.what();
    }
    std::replace(line.begin(), line.end(), '\n', ' ');
    std::cout << line << '\n' << std::flush;
  }
}
