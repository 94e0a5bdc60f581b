// This does what swap_relation_files() and finish_heap_swap() in the server's cluster.c do, but it
// also exchanges the indexes' files, where those rebuild the indexes. A column that a later release
// adds to pg_class to describe a file has to be added to exchange(), and a field that it adds to
// the relation cache to track new files, to note_file().
#include "convert/online/files.h"

#include "convert/online/sides.h"

namespace snowflake {
namespace {

Form_pg_class form_of(HeapTuple row) { return reinterpret_cast<Form_pg_class>(GETSTRUCT(row)); }

// A file's rows are read by the descriptor of whichever relation has it. A file is found by its
// relation's tablespace, and only an unlogged relation's has an init fork.
void require_like_rows(Relation table, Relation stand_in) {
  const auto traits = [](Relation heap) {
    const auto* form = heap->rd_rel;
    return std::array<Oid, 5>{form->relowner, form->relam, form->reltablespace,
                              static_cast<Oid>(form->relpersistence),
                              static_cast<Oid>(form->relnatts)};
  };
  bool is_like = traits(table) == traits(stand_in);
  for (int i = 0; is_like && i < RelationGetNumberOfAttributes(table); ++i) {
    const auto* ours = TupleDescAttr(RelationGetDescr(table), i);
    const auto* theirs = TupleDescAttr(RelationGetDescr(stand_in), i);
    is_like = strcmp(NameStr(ours->attname), NameStr(theirs->attname)) == 0 &&
              (ours->attisdropped ||
               (ours->atttypid == theirs->atttypid && ours->atttypmod == theirs->atttypmod &&
                ours->attcollation == theirs->attcollation));
  }
  if (!is_like) refuse(RelationGetRelid(table), "its columns do not match those of its copy");
}

// Takes one that is like the index out of the candidates.
Oid take_like_index(Oid table, Oid index, List** candidates) {
  const IndexStmt* wanted = definition_on(table, index);
  ListCell* cell = nullptr;
  foreach (cell, *candidates) {
    const Oid candidate = lfirst_oid(cell);
    LockRelationOid(candidate, AccessExclusiveLock);
    if (get_index_isvalid(candidate) && equal(wanted, definition_on(table, candidate))) {
      *candidates = list_delete_cell(*candidates, cell);
      return candidate;
    }
  }
  refuse(table, psprintf("its copy has no index that matches %s", name_of(index)));
}

// The test in RelationNeedsWAL().
bool has_new_file(Relation relation) {
  return relation->rd_createSubid != InvalidSubTransactionId ||
         relation->rd_firstRelfilelocatorSubid != InvalidSubTransactionId;
}

// The server must know which files are of this transaction. Under wal_level = minimal it writes no
// WAL for those, and syncs them at the commit. And ExecuteTruncateGuts() may empty them beyond any
// rollback. swap_relation_files() moves these fields too, but never hands a table an older file.
void note_file(Relation relation, bool is_new) {
  if (is_new) {
    RelationAssumeNewRelfilelocator(relation);
  } else {
    relation->rd_createSubid = InvalidSubTransactionId;
    relation->rd_firstRelfilelocatorSubid = InvalidSubTransactionId;
    relation->rd_newRelfilelocatorSubid = InvalidSubTransactionId;
  }
}

// All that pg_class says of a file goes with it. A TOAST table goes whole, since the rows name it.
// The new pg_class rows invalidate both relation cache entries, which then open the other file.
void exchange(Oid first, Oid second) {
  Relation classes = table_open(RelationRelationId, RowExclusiveLock);
  const std::array relations{relation_open(first, AccessExclusiveLock),
                             relation_open(second, AccessExclusiveLock)};
  for (Relation relation : relations) CheckTableNotInUse(relation, "an online conversion's swap");
  const std::array rows{SearchSysCacheCopy1(RELOID, ObjectIdGetDatum(first)),
                        SearchSysCacheCopy1(RELOID, ObjectIdGetDatum(second))};
  Form_pg_class a = form_of(rows[0]);
  Form_pg_class b = form_of(rows[1]);
  std::swap(a->relfilenode, b->relfilenode);
  std::swap(a->reltoastrelid, b->reltoastrelid);
  std::swap(a->relfrozenxid, b->relfrozenxid);
  std::swap(a->relminmxid, b->relminmxid);
  std::swap(a->relpages, b->relpages);
  std::swap(a->reltuples, b->reltuples);
  std::swap(a->relallvisible, b->relallvisible);
#if PG_VERSION_NUM >= 180000
  std::swap(a->relallfrozen, b->relallfrozen);
#endif
  for (HeapTuple row : rows) CatalogTupleUpdate(classes, &row->t_self, row);

  const std::array were_new{has_new_file(relations[0]), has_new_file(relations[1])};
  note_file(relations[0], were_new[1]);
  note_file(relations[1], were_new[0]);
  CommandCounterIncrement();
  for (Relation relation : relations) relation_close(relation, NoLock);
  table_close(classes, RowExclusiveLock);
}

Oid toast_of(Oid heap) {
  Relation relation = table_open(heap, NoLock);
  const Oid toast = relation->rd_rel->reltoastrelid;
  table_close(relation, NoLock);
  return toast;
}

// As swap_relation_files() does when it exchanges TOAST tables by their links. Without the
// dependency, dropping the stand-in would drop the table's TOASTed values.
void adopt_toast(Oid heap) {
  const ObjectAddress toast{RelationRelationId, toast_of(heap), 0};
  const ObjectAddress owner{RelationRelationId, heap, 0};
  if (!OidIsValid(toast.objectId)) return;
  LockRelationOid(toast.objectId, AccessExclusiveLock);
  deleteDependencyRecordsFor(RelationRelationId, toast.objectId, false);
  recordDependencyOn(&toast, &owner, DEPENDENCY_INTERNAL);
  ResetRelRewrite(toast.objectId);  // Logical decoding has to see its values again.
  CommandCounterIncrement();
}

}  // namespace

// A copy has no HOT chain, so its indexes serve every snapshot and need no indcheckxmin. A table
// that gets its own files back has kept its pg_index rows. The table keeps its OID, so the plan's
// rewrite has moved SERIALIZABLE's locks to it; see TransferPredicateLocksToHeapRelation().
void exchange_files(Oid table, Oid stand_in) {
  Relation ours = table_open(table, NoLock);
  Relation theirs = table_open(stand_in, AccessExclusiveLock);
  require_like_rows(ours, theirs);
  List* indexes = RelationGetIndexList(ours);
  List* candidates = RelationGetIndexList(theirs);
  List* partners = NIL;
  ListCell* index = nullptr;
  // Parsing can run a domain's check, which cannot alter a table that is open.
  foreach (index, indexes) {
    partners = lappend_oid(partners, take_like_index(table, lfirst_oid(index), &candidates));
  }
  table_close(theirs, NoLock);
  table_close(ours, NoLock);

  foreach (index, indexes) {
    exchange(lfirst_oid(index), list_nth_oid(partners, foreach_current_index(index)));
  }
  exchange(table, stand_in);
  adopt_toast(table);
  adopt_toast(stand_in);
}

// As the end of finish_heap_swap().
void rename_toast(Oid table) {
  const Oid toast = toast_of(table);
  const char* name = psprintf("pg_toast_%u", table);
  if (!OidIsValid(toast) || strcmp(get_rel_name(toast), name) == 0) return;
  RenameRelationInternal(toast, name, true, false);
  RenameRelationInternal(toast_get_valid_index(toast, AccessExclusiveLock),
                         psprintf("%s_index", name), true, true);
  CommandCounterIncrement();
}

List* files_of(Oid table) {
  Relation heap = table_open(table, NoLock);
  List* files = NIL;
  ListCell* cell = nullptr;
  foreach (cell, lappend_oid(RelationGetIndexList(heap), table)) {
    Relation relation = relation_open(lfirst_oid(cell), AccessShareLock);
    files = lappend_oid(files, relation->rd_rel->relfilenode);
    relation_close(relation, NoLock);
  }
  table_close(heap, NoLock);
  return files;
}

}  // namespace snowflake
