// A connection to another server, on behalf of a role that may be no superuser.
#pragma once

#include "support/libpq.h"

namespace snowflake {

// All zeroes is a closed one. Its owner calls close(), also after an error.
struct Peer {
  PQconninfoOption* options;
  PGconn* connection;
  PGresult* result;
  const char* failure;  // palloc'd, and never with a password

  // These three set `failure` when they return false.
  bool parse(const char* conninfo);
  bool connect(const char* conninfo, int64_t deadline_ms);
  bool read(int was_sent, int64_t deadline_ms);

  void close();
  const char* option(std::string_view keyword) const;
  const char* label() const;  // host:port/database
};

}  // namespace snowflake
