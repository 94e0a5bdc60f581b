// Turns comparisons of an ID's time into bounds on the ID.
#pragma once

#include "ids/planner/id_times.h"

namespace snowflake {

// Takes and returns conditions that are joined by AND, and used to choose rows. The new ones are
// true of just the same rows, but may be false where the old were NULL, or the reverse. An ID
// outside the layout, which has no time and raised an error, is not chosen.
List* with_id_bounds(const Scope& scope, List* conditions);

}  // namespace snowflake
