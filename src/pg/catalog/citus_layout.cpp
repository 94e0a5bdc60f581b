#include "pg/catalog/citus_layout.h"

#include "pg/catalog/catalog.h"
#include "pg/catalog/citus_node.h"
#include "pg/catalog/records.h"
#include "pg/support/query.h"
#include "pg/support/values.h"

namespace snowflake {
namespace {

// These run on another node as a superuser, so they read its catalog and call nothing of ours.

// The fingerprint in the first of these sequences that has one, or else 0.
const char* fingerprint_query(const char* sequences) {
  return psprintf(
      "SELECT coalesce(min(value), 0) FROM (SELECT value "
      "FROM unnest(%s::name[]) WITH ORDINALITY wanted(name, rank) "
      "JOIN pg_class c ON relname = name "
      "JOIN pg_extension ON (extname, extnamespace) = ('snowflake', relnamespace), "
      "pg_sequence_last_value(c.oid::regclass) value WHERE value <> 0 ORDER BY rank LIMIT 1) first",
      quote_literal_cstr(sequences));
}

// That fingerprint, a space and the record's body. No row if the record is not trusted.
const char* layout_query() {
  return psprintf(
      "SELECT format('%%s %%s', (%s), coalesce(prosrc, 'SELECT ''default''')) "
      "FROM pg_extension LEFT JOIN pg_proc "
      "ON (proname, pronargs, pronamespace) = ('%s', 0, extnamespace) WHERE extname = 'snowflake' "
      "AND pg_has_role(proowner, 'pg_database_owner'::name, 'USAGE'::text) IS NOT FALSE",
      fingerprint_query("{snowflake_layout_in_use,snowflake_dumped_layout}"), kRecordName);
}

// The action gets the node's name, whether the query ran, and its one value or its error.
void ask_nodes(const char* condition, const char* query, auto action) {
  for_each_row(
      psprintf("SELECT nodename || ':' || nodeport, success, result FROM pg_dist_node, "
               "master_run_on_worker(ARRAY[nodename], ARRAY[nodeport], ARRAY[%s::text], false) "
               "WHERE noderole = 'primary' AND isactive AND %s",
               quote_literal_cstr(psprintf("WITH answer AS (%s) TABLE answer", query)), condition),
      [&](auto column) { action(column(1), *column(2) == 't', column(3)); });
}

}  // namespace

std::optional<Layout> ask_coordinator_for_layout() {
  std::optional<Layout> found;
  ask_nodes("groupid = 0", layout_query(), [&](const char*, bool has_run, const char* answer) {
    char* body = nullptr;
    const int64_t expected = strtoll(answer, &body, 10);
    if (has_run) found = parse_layout_record(body);
    if (found && expected != 0 && expected != fingerprint(*found)) found.reset();
  });
  return found;
}

Problem layout_unconfirmed() {
  return {ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
          "this Citus worker cannot be sure of the cluster's layout",
          "On the coordinator, call snowflake_set_layout() with the layout, even if it is the "
          "default. Citus then copies it to every worker.",
          "The worker has no copy of the layout's record. The coordinator cannot be reached, is "
          "not in pg_dist_node, or has lost its own."};
}

void require_workers_fit(const Layout& layout) {
  ask_nodes("groupid <> 0", fingerprint_query("{snowflake_layout_in_use}"),
            [&](const char* node, bool has_run, const char* answer) {
              const int64_t in_use = strtoll(answer, nullptr, 10);
              if (has_run && (in_use == 0 || in_use == fingerprint(layout))) return;
              fail({ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                    psprintf("cannot change the layout to \"%s\"", show_layout(layout)),
                    has_run ? "If none of those IDs is kept anywhere, call "
                              "snowflake_reset_horizon() on that worker first."
                            : "Try again when every worker is up.",
                    has_run ? psprintf("The worker %s has made IDs in another layout.", node)
                            : psprintf("The worker %s cannot be asked: %s", node, answer)});
            });
}

bool must_skip_under_citus(Node* command) {
  if (!IsA(command, AlterObjectDependsStmt)) return false;
  const auto* statement = castNode(AlterObjectDependsStmt, command);
  if (statement->objectType != OBJECT_FUNCTION || statement->remove) return false;
  const List* name = castNode(ObjectWithArgs, statement->object)->objname;
  return strcmp(strVal(llast(name)), kRecordName) == 0 && is_citus_installed();
}

}  // namespace snowflake
