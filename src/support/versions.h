// The differences between PostgreSQL's versions, mostly as newer names for older servers. server.h
// includes this file, after the server's headers.
#pragma once

#if PG_VERSION_NUM < 140000
#error "snowflake needs PostgreSQL 14 or later"
#endif

#if PG_VERSION_NUM < 150000
#define MarkGUCPrefixReserved EmitWarningsOnPlaceholders

inline void InitMaterializedSRF(FunctionCallInfo fcinfo, bits32 /*flags*/) {
  auto* result = reinterpret_cast<ReturnSetInfo*>(fcinfo->resultinfo);
  if (result == nullptr || (result->allowedModes & SFRM_Materialize) == 0) {
    elog(ERROR, "set-valued function called in context that cannot accept a set");
  }
  MemoryContext caller = MemoryContextSwitchTo(result->econtext->ecxt_per_query_memory);
  if (get_call_result_type(fcinfo, nullptr, &result->setDesc) != TYPEFUNC_COMPOSITE) {
    elog(ERROR, "return type must be a row type");
  }
  result->returnMode = SFRM_Materialize;
  result->setResult = tuplestore_begin_heap(true, false, work_mem);
  MemoryContextSwitchTo(caller);
}
#endif

#if PG_VERSION_NUM < 170000
#define WaitEventExtensionNew(name) ((void)(name), PG_WAIT_EXTENSION)
#endif

#if PG_VERSION_NUM >= 190000
#define LWLockRegisterTranche(id, name) ((void)0)
#define table_beginscan(...) table_beginscan(__VA_ARGS__, 0)
#define table_beginscan_tidrange(...) table_beginscan_tidrange(__VA_ARGS__, 0)
#define pg_plan_query(...) pg_plan_query(__VA_ARGS__, nullptr)
#define CacheRegisterSyscacheCallback(cache, callback, argument) \
  CacheRegisterSyscacheCallback(                                 \
      cache, [](auto... given) { callback(given...); }, argument)
#define SearchSysCache1(cache, key) SearchSysCache1(static_cast<SysCacheIdentifier>(cache), key)
#undef PointerGetDatum  // which does not take nullptr
inline Datum PointerGetDatum(const void* pointer) { return reinterpret_cast<uintptr_t>(pointer); }

// A value that is out of range gives an infinity.
template <typename Value>
TimestampTz convert_or_overflow(TimestampTz (*convert)(Value, Node*), Value value, int* overflow) {
  ErrorSaveContext errors{T_ErrorSaveContext, false, false, nullptr};
  const TimestampTz result = convert(value, reinterpret_cast<Node*>(&errors));
  *overflow = !errors.error_occurred ? 0 : result > 0 ? 1 : -1;
  return result;
}
#define date2timestamptz_opt_overflow(...) convert_or_overflow(date2timestamptz_safe, __VA_ARGS__)
#define timestamp2timestamptz_opt_overflow(...) \
  convert_or_overflow(timestamp2timestamptz_safe, __VA_ARGS__)

// The planner calls it as it sets up each relation. From 19 it is for all kinds, and not only
// tables.
#define relation_hook build_simple_rel_hook
#define RELATION_HOOK_PARAMETERS PlannerInfo *root, RelOptInfo *relation, RangeTblEntry *entry
#define RELATION_HOOK_ARGUMENTS root, relation, entry
#else
#define LWLockNewTrancheId(name) LWLockNewTrancheId()
#define relation_hook get_relation_info_hook
#define RELATION_HOOK_PARAMETERS PlannerInfo *root, Oid table, bool inherits, RelOptInfo *relation
#define RELATION_HOOK_ARGUMENTS root, table, inherits, relation
#endif

// The setting or its placeholder, or null.
inline const config_generic* find_setting(const char* name) {
#if PG_VERSION_NUM < 160000
  for (const config_generic* setting : std::span(get_guc_variables(), GetNumConfigOptions())) {
    if (pg_strcasecmp(setting->name, name) == 0) return setting;
  }
  return nullptr;
#else
  return find_option(name, false, true, ERROR);
#endif
}

#if PG_VERSION_NUM < 160000
#define object_aclcheck(catalog, function, role, mode) pg_proc_aclcheck(function, role, mode)
#define object_ownercheck(catalog, relation, role) pg_class_ownercheck(relation, role)
#endif

// Null for a prepared transaction.
inline const PGPROC* find_process(VirtualTransactionId transaction) {
#if PG_VERSION_NUM < 170000
  return BackendIdGetProc(transaction.backendId);
#else
  return ProcNumberGetProc(transaction.procNumber);
#endif
}

// These two came with minor releases.
#ifndef GUC_ALLOW_IN_PARALLEL
#define GUC_ALLOW_IN_PARALLEL 0
#endif

// Whether a commit would wait for a standby. Needs SyncRepLock.
inline bool are_sync_standbys_defined() {
#ifdef SYNC_STANDBY_INIT
  const uint8 status = WalSndCtl->sync_standbys_status;
  if ((status & SYNC_STANDBY_DEFINED) != 0) return true;
  return (status & SYNC_STANDBY_INIT) == 0 && SyncRepStandbyNames[0] != '\0';
#else
  return WalSndCtl->sync_standbys_defined;
#endif
}
