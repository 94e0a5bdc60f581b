#include "generator/rights.h"

#include "support/problem.h"
#include "support/rights.h"

extern "C" {
#include "catalog/pg_type.h"
}

namespace snowflake {

void require_right_to_generator(Oid called, bool has_shard) {
  const Oid shard_type = INT8OID;
  const Oid generator =
      GetSysCacheOid3(PROCNAMEARGSNSP, Anum_pg_proc_oid, CStringGetDatum("snowflake_nextval"),
                      PointerGetDatum(buildoidvector(&shard_type, has_shard ? 1 : 0)),
                      ObjectIdGetDatum(get_func_namespace(called)));
  if (generator == InvalidOid || may_execute(generator, GetUserId()) ||
      !may_execute(called, ACL_ID_PUBLIC)) {
    return;
  }
  fail({ERRCODE_INSUFFICIENT_PRIVILEGE,
        psprintf("permission denied for function %s", get_func_name(called)),
        "Grant the role EXECUTE on snowflake_nextval.", "It is another name for that generator."});
}

}  // namespace snowflake
