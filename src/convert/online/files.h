// Giving a table other files. All of it needs ACCESS EXCLUSIVE, and is undone by a rollback.
#pragma once

#include "convert/online/support.h"

namespace snowflake {

// Exchanges the heaps, the TOAST tables and each pair of like indexes of a table and its stand-in.
// It refuses unless the stand-in's rows and indexes are valid ones for the table.
void exchange_files(Oid table, Oid stand_in);

// Gives its TOAST table the usual name, once the stand-in that had it is gone.
void rename_toast(Oid table);

// The numbers of its heap's and its indexes' files.
List* files_of(Oid table);

}  // namespace snowflake
