// The planner has not opened a table's partitions when we need to know of their indexes, so we go
// the other way, from the function to what depends on it.
#include "ids/planner/id_times.h"

namespace snowflake {
namespace {

// `dependent` is an index, or a partitioned table. We hold no lock on it, so it may be gone.
bool belongs_to(Oid dependent, const RangeTblEntry& table) {
  const Oid indexed = IndexGetRelation(dependent, true);
  const Oid owner = indexed != InvalidOid ? indexed : dependent;
  if (owner == table.relid) return true;
  // A partition's share of an index is answered for by the whole.
  if (!table.inh || (indexed != InvalidOid && get_rel_relispartition(dependent))) return false;
  return list_member_oid(get_partition_ancestors(owner), table.relid);
}

bool table_is_keyed_by(const RangeTblEntry& table, Oid function) {
  std::array<ScanKeyData, 2> keys{};
  ScanKeyInit(&keys[0], Anum_pg_depend_refclassid, BTEqualStrategyNumber, F_OIDEQ,
              ObjectIdGetDatum(ProcedureRelationId));
  ScanKeyInit(&keys[1], Anum_pg_depend_refobjid, BTEqualStrategyNumber, F_OIDEQ,
              ObjectIdGetDatum(function));
  Relation dependencies = table_open(DependRelationId, AccessShareLock);
  SysScanDesc scan = systable_beginscan(dependencies, DependReferenceIndexId, true, nullptr,
                                        keys.size(), keys.data());
  bool found = false;
  for (HeapTuple row = nullptr; !found && (row = systable_getnext(scan)) != nullptr;) {
    const auto* dependency = reinterpret_cast<Form_pg_depend>(GETSTRUCT(row));
    found = dependency->classid == RelationRelationId && dependency->objsubid == 0 &&
            belongs_to(dependency->objid, table);
  }
  systable_endscan(scan);
  table_close(dependencies, AccessShareLock);
  return found;
}

}  // namespace

bool is_keyed_by(PlannerInfo* root, Index relation, Oid function) {
  const RangeTblEntry* from = planner_rt_fetch(relation, root);
  if (from->rtekind == RTE_RELATION) return table_is_keyed_by(*from, function);
  ListCell* cell = nullptr;
  foreach (cell, root->append_rel_list) {
    const auto* branch = lfirst_node(AppendRelInfo, cell);
    if (branch->parent_relid == relation && is_keyed_by(root, branch->child_relid, function)) {
      return true;
    }
  }
  return false;
}

}  // namespace snowflake
