#include "snowflake/errors.h"

#include <algorithm>
#include <initializer_list>

namespace snowflake {

void throw_driver_error(const std::string& message, const std::string& sqlstate) {
  const auto is = [&](std::initializer_list<const char*> codes) {
    return std::any_of(codes.begin(), codes.end(),
                       [&](const char* code) { return sqlstate.starts_with(code); });
  };
  const std::string text =
      "cannot reserve IDs: " + message.substr(0, message.find_last_not_of('\n') + 1) + "\n";
  if (is({"55S03"})) {
    throw PoolFullError(text + "Widen a full pool with snowflake_set_pool, or try again later.",
                        sqlstate);
  }
  if (is({"55S01", "55S02"})) throw ClockError(text + "Check the server's clock.", sqlstate);
  if (is({"42501"})) {
    throw SetupError(text + "Grant this role EXECUTE on the procedure snowflake_reserve.",
                     sqlstate);
  }
  if (is({"42883", "3F000"})) {
    throw SetupError(text + "Install snowflake 1.2 or later, and give its schema.", sqlstate);
  }
  if (is({"2D000", "25001"})) {
    throw SetupError(text + "Run the statement outside a transaction.", sqlstate);
  }
  if (is({"55000", "42", "22", "0A"})) {
    throw SetupError(text + "See snowflake_check() and snowflake_set_pool.", sqlstate);
  }
  throw UnavailableError(text + "Check that the primary can be reached, and try again.", sqlstate);
}

}  // namespace snowflake
