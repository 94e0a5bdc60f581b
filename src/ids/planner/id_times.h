// Recognizes the ways in which a query can ask for an ID's time.
#pragma once

#include "ids/planner/nodes.h"

namespace snowflake {

// The relation whose IDs we want bounds on, at one place in a query.
struct Scope {
  PlannerInfo* root;
  Index relation;
  Relids in_view;  // the relations there that no outer join has padded with NULLs
};

struct IdTime {
  Oid function;  // that the query called
  Expr* id;      // a column of the scope's relation
  Expr* layout;  // null for the database's
};

// The planner calls this support function when it folds a query's constants, which is how the
// library comes to be loaded in time. InvalidOid until then.
extern Oid time_support;

// False for nearly every query that calls none of the functions which have that support.
inline bool may_ask_for_time(const PlannerInfo* root) {
  return root->glob->invalItems != NIL && time_support != InvalidOid &&
         root->parse->jointree != nullptr;  // CLUSTER and CREATE INDEX plan without a query
}

// snowflake_timestamp(id), created_at of snowflake_decode(id), or a column of a UNION ALL that is
// one of those in every branch.
std::optional<IdTime> time_of_id(const Scope& scope, Expr* expression);

// The ID and layout of a call of snowflake_between.
std::optional<IdTime> time_between(const Scope& scope, Expr* expression);

// Whether an index or a partition key of the relation, or of a part of it, calls the function.
bool is_keyed_by(PlannerInfo* root, Index relation, Oid function);

// At any level, or in any branch. Bounds under an OR could then run into a fault of the server.
bool has_default_partition(const RangeTblEntry& from);

}  // namespace snowflake
