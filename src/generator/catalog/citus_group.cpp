#include "generator/catalog/citus_group.h"

#include "generator/catalog/citus_ask.h"
#include "support/values.h"

namespace snowflake {
namespace {

// Grants are keys in pg_dist_node_metadata, each node's one row of JSON. It lasts as long as the
// cluster does: it reaches standbys and survives pg_upgrade and DROP EXTENSION snowflake, and no
// dump takes it to another cluster.
const char* grant_key(int32_t group) { return psprintf("'snowflake_group_%d'", group); }

struct Claimant {
  const char* name;  // null if the node is not in its own pg_dist_node
  bool has_copy;
};

// A clone has its source's server id, and node ids can repeat after pg_upgrade, so a name has both.
// A standby that takes over through citus_update_node() has the same name, and also the horizon.
Claimant read_claimant(int32_t group) {
  Claimant found{};
  MemoryContext caller = CurrentMemoryContext;
  for_each_row(psprintf("SELECT name, name = metadata ->> %s "
                        "FROM pg_dist_node, pg_dist_node_metadata, "
                        "format('node %%s, server %%s', nodeid, metadata ->> 'server_id') name "
                        "WHERE groupid = %d AND noderole = 'primary'",
                        grant_key(group), group),
               [&](auto column) {
                 found = {MemoryContextStrdup(caller, column(1)), *column(2) == 't'};
               });
  return found;
}

}  // namespace

GroupClaim claim_group(int32_t group) {
  using Outcome = GroupClaim::Outcome;
  const Claimant self = read_claimant(group);
  if (self.has_copy) return {Outcome::granted, {}};
  GroupClaim claim{Outcome::unanswered, {"pg_dist_node here lacks the coordinator or this worker"}};
  if (self.name == nullptr) return claim;

  // Of two equal keys, || keeps the one on its right.
  const char* grant =
      psprintf("jsonb_build_object(%s, %s)", grant_key(group), quote_literal_cstr(self.name));
  ask_nodes("groupid = 0",
            psprintf("UPDATE pg_dist_node_metadata SET metadata = %s || metadata "
                     "RETURNING metadata ->> %s",
                     grant, grant_key(group)),
            [&](auto, bool has_run, const char* answer) {
              if (has_run) {
                claim.outcome = strcmp(answer, self.name) == 0 ? Outcome::granted : Outcome::taken;
              }
              const int length =
                  pg_mbcliplen(answer, static_cast<int>(strlen(answer)), claim.answer.size() - 1);
              strlcpy(claim.answer.data(), answer, length + 1);
            });
  if (claim.outcome != Outcome::granted) return claim;

  // Through a connection to itself, since the caller's transaction may hold the row's lock for long
  // and then roll back. If this fails, the next connection asks again.
  ask_nodes(
      psprintf("groupid = %d", group),
      psprintf("UPDATE pg_dist_node_metadata SET metadata = metadata || %s RETURNING 1", grant),
      [](auto...) {});
  return claim;
}

Problem group_refused(int64_t group, const GroupClaim& claim) {
  if (claim.outcome == GroupClaim::Outcome::taken) {
    return {kShardNotOwned, psprintf("shard %s is not owned by this server", show_number(group)),
            "Remove this worker and add it without a group id, so that Citus gives it a new one.",
            psprintf("An earlier worker (%s) had this group id. It may still run, or its clock may "
                     "have been ahead.",
                     claim.answer.data())};
  }
  return {
      ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
      psprintf("could not confirm that shard %s belongs to this Citus worker", show_number(group)),
      "Call citus_set_coordinator_host() on the coordinator, and let workers connect to it. "
      "Each worker asks it once.",
      psprintf("Could not ask the coordinator: %s", claim.answer.data())};
}

}  // namespace snowflake
