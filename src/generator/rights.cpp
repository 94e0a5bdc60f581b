#include "generator/rights.h"

#include "generator/catalog/catalog.h"
#include "support/rights.h"

extern "C" {
#include "catalog/pg_type.h"
}

namespace snowflake {

namespace {

Oid find_function(const char* name, bool has_argument, Oid schema) {
  const Oid type = INT8OID;
  return GetSysCacheOid3(PROCNAMEARGSNSP, Anum_pg_proc_oid, CStringGetDatum(name),
                         PointerGetDatum(buildoidvector(&type, has_argument ? 1 : 0)),
                         ObjectIdGetDatum(schema));
}

}  // namespace

bool may_execute_ours(const char* name, bool has_argument) {
  return may_execute(find_function(name, has_argument, unchecked_catalog().schema), GetUserId());
}

void require_right_to_generator(Oid called, bool has_shard) {
  const Oid generator = find_function("snowflake_nextval", has_shard, get_func_namespace(called));
  if (generator == InvalidOid || may_execute(generator, GetUserId()) ||
      !may_execute(called, ACL_ID_PUBLIC)) {
    return;
  }
  fail({ERRCODE_INSUFFICIENT_PRIVILEGE,
        psprintf("permission denied for function %s", get_func_name(called)),
        "Grant the role EXECUTE on snowflake_nextval.", "It is another name for that generator."});
}

}  // namespace snowflake
