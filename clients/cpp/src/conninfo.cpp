#include "conninfo.h"

#include <netdb.h>

#include <algorithm>
#include <array>

#include "snowflake/errors.h"

namespace snowflake {
namespace {

std::vector<std::string> split_list(const std::string& list) {
  std::vector<std::string> items(1);
  for (const char c : list) c == ',' ? void(items.emplace_back()) : items.back().push_back(c);
  return items;
}

}  // namespace

std::string read_conninfo(std::string text) {
  text.erase(text.find_last_not_of(" \t\r\n") + 1);
  text.erase(0, text.find_first_not_of(" \t\r\n"));
  // libpq's complaints quote the text, or the piece of a password that it took for a host.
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
  return text;
}

std::vector<Host> hosts_of(const std::string& conninfo) {
  // libpq adds the environment and the service file before it refuses the sslmode.
  const Connection refused = start_connecting(conninfo, {}, "none");
  const std::array lists{split_list(setting_of(refused.get(), "host")),
                         split_list(setting_of(refused.get(), "hostaddr")),
                         split_list(setting_of(refused.get(), "port"))};
  std::vector<Host> hosts(std::max(lists[0].size(), lists[1].size()));
  for (const auto& list : lists) {
    if (list.size() != 1 && list.size() != hosts.size()) return {Host{}};  // libpq will object
  }
  for (size_t n = 0; n < hosts.size(); ++n) {
    const auto item = [&](int list) { return lists[list][n % lists[list].size()]; };
    hosts[n] = {item(0), item(1), item(2).empty() ? "5432" : item(2)};
  }
  return hosts;
}

std::vector<Host> addresses_of(const Host& host) {
  addrinfo hints{}, *found = nullptr;
  hints.ai_socktype = SOCK_STREAM;
  if (const int error = getaddrinfo(host.name.c_str(), nullptr, &hints, &found); error != 0) {
    throw std::runtime_error("could not translate host name \"" + host.name +
                             "\": " + gai_strerror(error));
  }
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> owned(found, freeaddrinfo);
  std::vector<Host> hosts;
  for (std::array<char, 128> text{}; found != nullptr; found = found->ai_next) {
    getnameinfo(found->ai_addr, found->ai_addrlen, text.data(), text.size(), nullptr, 0,
                NI_NUMERICHOST);
    hosts.push_back({host.name, text.data(), host.port});
  }
  return hosts;
}

Connection start_connecting(const std::string& conninfo, const Host& host, const char* sslmode) {
  // Each value that is not empty overrides those before it.
  const std::array<const char*, 7> keys{
      "fallback_application_name", "dbname", "host", "hostaddr", "port", "sslmode", nullptr};
  const std::array<const char*, 7> values{"snowflake::Client",
                                          conninfo.c_str(),
                                          host.name.c_str(),
                                          host.address.c_str(),
                                          host.port.c_str(),
                                          sslmode,
                                          nullptr};
  Connection connection(PQconnectStartParams(keys.data(), values.data(), 1), PQfinish);
  PQsetNoticeProcessor(
      connection.get(), [](void*, const char*) {}, nullptr);
  return connection;
}

std::string setting_of(PGconn* connection, const std::string& key) {
  const std::unique_ptr<PQconninfoOption, decltype(&PQconninfoFree)> all(PQconninfo(connection),
                                                                         PQconninfoFree);
  for (auto* option = all.get(); option != nullptr && option->keyword != nullptr; ++option) {
    if (key == option->keyword && option->val != nullptr) return option->val;
  }
  return "";
}

}  // namespace snowflake
