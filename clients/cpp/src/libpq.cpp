#include "libpq.h"

#include <libpq-fe.h>
#include <poll.h>

#include <array>
#include <memory>

namespace snowflake {
namespace {

using Connection = std::unique_ptr<PGconn, decltype(&PQfinish)>;
using Result = std::unique_ptr<PGresult, decltype(&PQclear)>;

// libpq's complaints quote the text, or the piece of a password that it took for a host.
void check_form(const std::string& text) {
  PQconninfoOption* settings = PQconninfoParse(text.c_str(), nullptr);
  const bool is_parsed = settings != nullptr;
  PQconninfoFree(settings);
  const bool is_url = text.starts_with("postgres");
  const size_t mark = is_url ? text.find_first_of("@/", text.find("://") + 3) : std::string::npos;
  if (!is_parsed ||
      (mark != std::string::npos && text.find('@', mark + 1) < text.find('?', mark))) {
    throw SetupError(
        "the connection string is not valid\n"
        "Check its form. In a URL, percent-encode any @, / or % of the password.");
  }
}

Connection connect(const std::string& text, std::chrono::milliseconds timeout) {
  const std::string seconds = std::to_string(std::max<int64_t>(2, timeout.count() / 2000));
  // What the text says overrides those before it.
  const std::array<const char*, 5> keys{"connect_timeout", "target_session_attrs",
                                        "fallback_application_name", "dbname", nullptr};
  const std::array<const char*, 5> values{seconds.c_str(), "read-write", "snowflake::Client",
                                          text.c_str(), nullptr};
  Connection connection(PQconnectdbParams(keys.data(), values.data(), 1), PQfinish);
  if (PQstatus(connection.get()) != CONNECTION_OK) {
    throw_driver_error(PQerrorMessage(connection.get()));
  }
  return connection;
}

std::string prefix_of(const std::string& schema) {
  std::string quoted = "\"";
  for (const char c : schema) quoted.append(c == '"' ? 2 : 1, c);
  return schema.empty() ? "" : quoted + "\".";
}

// PQexec has no time limit.
Result await_result(PGconn* connection, std::chrono::milliseconds timeout) {
  const auto deadline = std::chrono::steady_clock::now() + timeout;
  while (PQisBusy(connection) != 0) {
    const auto left = (deadline - std::chrono::steady_clock::now()) / std::chrono::milliseconds{1};
    if (left <= 0) throw_driver_error("no reply within " + std::to_string(timeout.count()) + " ms");
    pollfd socket{PQsocket(connection), POLLIN, 0};
    poll(&socket, 1, static_cast<int>(left));
    if (PQconsumeInput(connection) == 0) throw_driver_error(PQerrorMessage(connection));
  }
  return {PQgetResult(connection), PQclear};
}

Reservation run(PGconn* connection, const Options& options, std::optional<int64_t> shard,
                std::optional<int64_t> end_ms) {
  const std::string call = "CALL " + prefix_of(options.schema) +
                           "snowflake_reserve($1::integer, NULL, $2::bigint, NULL, NULL)";
  const std::array texts{std::to_string(shard.value_or(0)), std::to_string(end_ms.value_or(0))};
  const std::array values{shard ? texts[0].c_str() : nullptr, end_ms ? texts[1].c_str() : nullptr};
  PQsendQueryParams(connection, call.c_str(), 2, nullptr, values.data(), nullptr, nullptr, 0);
  const Result row = await_result(connection, options.timeout);
  if (PQntuples(row.get()) != 1 || PQnfields(row.get()) < 5) {
    const char* sqlstate = PQresultErrorField(row.get(), PG_DIAG_SQLSTATE);
    throw_driver_error(PQerrorMessage(connection), sqlstate != nullptr ? sqlstate : "");
  }
  await_result(connection, options.timeout);  // a pooler drops a connection that is left busy
  const auto number = [&](int column) { return std::stoll(PQgetvalue(row.get(), 0, column)); };
  return {number(0), number(1), number(2), number(3), PQgetvalue(row.get(), 0, 4)};
}

}  // namespace

Reserve reserve_by_libpq(std::string connection_string, const Options& options) {
  connection_string.erase(connection_string.find_last_not_of(" \t\r\n") + 1);
  connection_string.erase(0, connection_string.find_first_not_of(" \t\r\n"));
  check_form(connection_string);
  // No connection is kept: thousands of clients need none of the server's slots, and a fork or a
  // failover leaves none that is stale.
  return [=](std::optional<int64_t> shard, std::optional<int64_t> end_ms) {
    return run(connect(connection_string, options.timeout).get(), options, shard, end_ms);
  };
}

}  // namespace snowflake
