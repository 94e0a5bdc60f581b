// Stands in for a release whose shared memory has another layout.
extern "C" {
#include "postgres.h"

#include "fmgr.h"
#include "storage/shmem.h"

PG_MODULE_MAGIC;

PGDLLEXPORT void _PG_init() {  // NOLINT(bugprone-reserved-identifier): the server's name
  bool found = false;
  auto* anchor = static_cast<uint32*>(ShmemInitStruct("snowflake", 2 * sizeof(uint32), &found));
  anchor[0] = 99;
  anchor[1] = 0;
}
}
