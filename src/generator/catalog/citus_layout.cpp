#include "generator/catalog/citus_layout.h"

#include "generator/catalog/citus_ask.h"
#include "generator/catalog/records.h"
#include "generator/catalog/stored.h"
#include "support/values.h"

namespace snowflake {
namespace {

// These run on another node as a superuser, so they read its catalog and call nothing of ours.

// The fingerprint in the first of these sequences that has one, or else 0.
const char* fingerprint_query(const char* sequences) {
  return psprintf(
      "SELECT coalesce(min(value), 0) FROM (SELECT value "
      "FROM pg_extension, unnest(%s::text[]) WITH ORDINALITY wanted(name, rank), "
      "int8shr(pg_sequence_last_value(to_regclass('snowflake_internal.' || name)), %d) value "
      "WHERE extname = 'snowflake' AND value <> 0 ORDER BY rank LIMIT 1) first",
      quote_literal_cstr(sequences), kFingerprintShift);
}

// That fingerprint, and the three records' bodies with a bar before each. No row if one is not
// trusted.
const char* records_query() {
  return psprintf(
      "SELECT format('%%s|%%s|%%s|%%s', (%s), "
      "coalesce(min(prosrc) FILTER (WHERE proname = '%s'), 'SELECT ''default'''), "
      "min(prosrc) FILTER (WHERE proname = '%s'), min(prosrc) FILTER (WHERE proname = '%s')) "
      "FROM pg_extension LEFT JOIN pg_proc ON (pronargs, pronamespace) = (0, extnamespace) "
      "AND proname IN ('%s', '%s', '%s') WHERE extname = 'snowflake' HAVING "
      "bool_and(pg_has_role(proowner, 'pg_database_owner'::name, 'USAGE'::text) IS NOT FALSE)",
      fingerprint_query("{layout_in_use,dumped_layout}"), kLayoutRecord, kOldKeysRecord,
      kSpreadRecord, kLayoutRecord, kOldKeysRecord, kSpreadRecord);
}

}  // namespace

std::optional<CoordinatorsRecords> ask_coordinator() {
  std::optional<CoordinatorsRecords> found;
  ask_nodes("groupid = 0", records_query(), [&](auto, bool has_run, const char* answer) {
    if (!has_run || *answer == '\0') return;
    const int64_t expected = strtoll(answer, nullptr, 10);
    const auto next_body = [&] { return answer = strchr(answer, '|') + 1; };
    const auto layout = parse_layout_record(next_body());
    if (!layout || (expected != 0 && !is_fingerprint_of(*layout, expected))) return;
    found = CoordinatorsRecords{*layout, parse_old_keys_record(next_body()),
                                parse_spread_record(next_body())};
  });
  return found;
}

Problem layout_unconfirmed() {
  return {ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
          "could not confirm the cluster's layout on this Citus worker",
          "On the coordinator, call snowflake_set_layout() with the layout, even if it is the "
          "default. Citus then copies it to every worker.",
          "The worker has no copy of the layout's record. The coordinator cannot be reached, is "
          "not in pg_dist_node, or has lost its own record."};
}

void require_workers_fit(const Layout& layout) {
  ask_nodes("groupid <> 0", fingerprint_query("{layout_in_use}"),
            [&](const char* node, bool has_run, const char* answer) {
              const int64_t in_use = strtoll(answer, nullptr, 10);
              if (has_run && (in_use == 0 || is_fingerprint_of(layout, in_use))) return;
              fail({ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                    psprintf("cannot change the layout to \"%s\"", show_layout(layout)),
                    has_run ? "If none of those IDs is stored anywhere, call "
                              "snowflake_reset_horizon() on that worker first."
                            : "Try again when every worker is up.",
                    has_run ? psprintf("The worker %s has made IDs in another layout.", node)
                            : psprintf("Could not ask the worker %s: %s", node, answer)});
            });
}

}  // namespace snowflake
