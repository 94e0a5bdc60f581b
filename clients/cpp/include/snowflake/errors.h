// Why there is no ID, by what the caller can do about it.
#pragma once

#include <stdexcept>
#include <string>
#include <utility>

namespace snowflake {

class Error : public std::runtime_error {
 public:
  explicit Error(const std::string& message, std::string sqlstate = {})
      : std::runtime_error(message), sqlstate_(std::move(sqlstate)) {}

  // Empty unless the server gave one.
  const std::string& sqlstate() const noexcept { return sqlstate_; }

 private:
  std::string sqlstate_;
};

// The database gave no answer. Try again.
struct UnavailableError : Error {
  using Error::Error;
};

// No shard is free.
struct PoolFullError : Error {
  using Error::Error;
};

// The server's clock has stepped.
struct ClockError : Error {
  using Error::Error;
};

// Trying again will not help until the database or the program is changed.
struct SetupError : Error {
  using Error::Error;
};

// The client was closed.
struct ClosedError : Error {
  using Error::Error;
};

// Throws the one of these that fits a driver's error.
[[noreturn]] void throw_driver_error(const std::string& message, const std::string& sqlstate = {});

}  // namespace snowflake
