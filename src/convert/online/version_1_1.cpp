// What the SQL of version 1.1 names, which this library meets before the update.
#include "support/problem.h"

namespace snowflake {

SQL_FUNCTION(snowflake_convert_announce) { fail_not_updated(); }
SQL_FUNCTION(snowflake_convert_fill) { fail_not_updated(); }
SQL_FUNCTION(snowflake_convert_lock) { fail_not_updated(); }
SQL_FUNCTION(snowflake_convert_mirror) { fail_not_updated(); }

}  // namespace snowflake
