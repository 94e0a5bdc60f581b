#pragma once

#include <stdexcept>

namespace snowflake::etcd {

// Its message goes to the log, so it holds no secret, and no part of a malformed address.
struct Failure : std::runtime_error {
  using std::runtime_error::runtime_error;
};

}  // namespace snowflake::etcd
