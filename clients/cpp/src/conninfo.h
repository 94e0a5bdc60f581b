// Reads a connection string, and connects to one of its servers at a time.
#pragma once

#include <libpq-fe.h>

#include <memory>
#include <string>
#include <vector>

namespace snowflake {

using Connection = std::unique_ptr<PGconn, decltype(&PQfinish)>;

// An empty member is left to libpq.
struct Host {
  std::string name, address, port;
};

std::string read_conninfo(std::string text);

// libpq goes on from a silent host only in its blocking call, so the client tries each itself.
std::vector<Host> hosts_of(const std::string& conninfo);

// It may block. Throws std::runtime_error.
std::vector<Host> addresses_of(const Host& host);

Connection start_connecting(const std::string& conninfo, const Host& host,
                            const char* sslmode = "");
std::string setting_of(PGconn* connection, const std::string& key);

}  // namespace snowflake
