// The server's headers. They redefine names that the
// standard headers use, such as snprintf, so they come last: a standard header that is first read
// after this one does not compile. Those that our own headers use are read here.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <bitset>
#include <charconv>
#include <concepts>
#include <cstdint>
#include <cstdlib>
#include <ctime>
#include <initializer_list>
#include <optional>
#include <span>
#include <string_view>
#include <utility>

#include "support/exported.h"

extern "C" {
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/relation.h"
#include "access/table.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "access/xlog.h"
#include "catalog/dependency.h"
#include "catalog/namespace.h"
#include "catalog/pg_authid.h"
#include "catalog/pg_class.h"
#include "catalog/pg_database.h"
#include "catalog/pg_extension.h"
#include "catalog/pg_namespace.h"
#include "catalog/pg_proc.h"
#include "commands/sequence.h"
#include "common/hashfn.h"
#include "executor/executor.h"
#include "executor/spi.h"
#include "fmgr.h"
#include "funcapi.h"
#include "libpq/pqformat.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "postmaster/bgworker.h"
#include "postmaster/interrupt.h"
#include "postmaster/postmaster.h"
#include "replication/syncrep.h"
#include "replication/walsender.h"
#include "replication/walsender_private.h"
#include "storage/dsm.h"
#include "storage/fd.h"
#include "storage/ipc.h"
#include "storage/latch.h"
#include "storage/lmgr.h"
#include "storage/lwlock.h"
#include "storage/proc.h"
#include "storage/procarray.h"
#include "storage/shmem.h"
#include "storage/sinvaladt.h"
#include "tcop/tcopprot.h"
#include "tcop/utility.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/date.h"
#include "utils/fmgroids.h"
#include "utils/guc.h"
#include "utils/guc_tables.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"
#include "utils/timestamp.h"
#include "utils/tuplestore.h"
#include "utils/uuid.h"
#include "utils/wait_event.h"
#if PG_VERSION_NUM >= 190000
#include "nodes/miscnodes.h"
#endif
}

// Before version 16 it is empty, and would leave the SQL functions hidden.
#undef PGDLLEXPORT
#define PGDLLEXPORT EXPORTED

// Every header of libstdc++ expands this macro.
#ifdef __GLIBCXX__
#undef _GLIBCXX_BEGIN_NAMESPACE_VERSION
// NOLINTNEXTLINE(bugprone-reserved-identifier)
#define _GLIBCXX_BEGIN_NAMESPACE_VERSION static_assert(false, "include this before server.h");
#endif

#include "support/versions.h"

// Starts the definition of a function that SQL calls.
#define SQL_FUNCTION(name)   \
  extern "C" {               \
  PG_FUNCTION_INFO_V1(name); \
  }                          \
  extern "C" EXPORTED Datum name([[maybe_unused]] FunctionCallInfo fcinfo)
