// A watch: the trigger that logs a table's writes, and the side relations that hang on it.
#pragma once

#include "convert/online/map.h"
#include "convert/online/support.h"

namespace snowflake {

struct Watch {
  Oid table;
  Oid trigger;
  Oid copy;
  Oid map;
  // Writers use whichever is not locked, so that the other can be truncated while they go on.
  std::array<Oid, 2> logs;
};

// All of these need a lock on the table.
std::optional<Watch> find_watch(Relation table);
void start_watch(Relation table, const Bitmapset* widened);
void end_watch(const Watch& watch);

// Empty if the watch is void: a write may have got past it, or the copy no longer fits the table.
std::optional<Sentinel> verify(const Watch& watch);

// A watch that is not void, or an error.
std::pair<Watch, Sentinel> require_watch(Oid table);

// Of a watch that is not void.
Bitmapset* widened_columns(const Watch& watch);
List* indexes_to_build(const Watch& watch);

// Only a plain heap of the caller's can be given other files.
void require_convertible(Relation table);

}  // namespace snowflake
