// Asking for a role's rights.
#pragma once

#include "support/server.h"

namespace snowflake {

inline bool may_execute(Oid function, Oid role) {
  return object_aclcheck(ProcedureRelationId, function, role, ACL_EXECUTE) == ACLCHECK_OK;
}

}  // namespace snowflake
