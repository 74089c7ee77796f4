#include "python/transaction.h"

#include "python/bindings.h"

namespace bergy::python {
namespace {

// Binds a function of Transaction whose arguments Python can give as they are.
template <typename Returned, typename... Arguments>
auto AsStep(Result<Returned> (Transaction::*function)(Arguments...)) {
  return
      [function](HeldTransaction& held, Arguments... arguments) { return held.Step(function, arguments...); };
}

HeldTransaction Begin(const Table& table) {
  const Cancel cancel = NewCancel();
  return {Call(cancel, [&] { return table.CancelledBy(cancel).NewTransaction(); }), cancel};
}

// Lends each run's transaction to `work`, and gives the table and what `work` returned last.
nb::tuple Change(const Table& table, const nb::callable& work, bool takes_turns, bool may_run_again) {
  const Cancel cancel = NewCancel();
  nb::object returned;
  std::exception_ptr thrown;
  const auto run = [&](Transaction& transaction) -> Status {
    const GilTaken gil;
    thrown = nullptr;
    const nb::object lent = nb::cast(HeldTransaction(std::move(transaction), cancel));
    Status status;
    try {
      returned = OrHangAtExit([&] { return work(lent); });
    } catch (const nb::python_error& error) {
      thrown = std::current_exception();
      const bool is_conflict =
          error.matches(nb::module_::import_("bergy.errors").attr("CommitFailedException"));
      status = std::unexpected(Error{is_conflict ? ErrorKind::kConflict : ErrorKind::kCancelled});
    }
    transaction = nb::cast<HeldTransaction&>(lent).Take();
    return status;
  };
  const ChangePolicy policy{takes_turns, may_run_again ? ChangePolicy().most_runs : 1};
  try {
    const Table changed = Call(cancel, [&] { return table.CancelledBy(cancel).Change(run, policy); });
    return nb::make_tuple(changed, returned);
  } catch (const nb::python_error& error) {
    RaiseCause(error, thrown);
  }
}

std::vector<Table> CommitAll(const std::vector<HeldTransaction*>& held) {
  std::vector<Transaction> transactions;
  for (HeldTransaction* each : held) transactions.push_back(each->Take());
  return Call(NewCancel(), [&] { return CommitTogether(transactions); });
}

void Abort(HeldTransaction& held) {
  if (!held.is_open() || held.is_inherited()) return;
  std::optional<Transaction> transaction = held.Take();
  RunReleased(*NewCancel(), [&] { transaction.reset(); });
}

void BindRowChanges(nb::class_<HeldTransaction>& type) {
  using Held = HeldTransaction&;
  using Rows = const nb::iterator&;
  using Options = const AppendOptions&;
  type.def("append",
           [](Held held, Rows rows, Options options) {
             return AsPair({held.Write(rows, &Transaction::Append, options)});
           })
      .def("overwrite",
           [](Held held, Rows rows, std::string_view filter, Options options) {
             return AsPair(held.Write(rows, &Transaction::Overwrite, filter, options));
           })
      .def("overwrite_partitions",
           [](Held held, Rows rows, Options options) {
             return AsPair(held.Write(rows, &Transaction::OverwritePartitions, options));
           })
      .def("upsert",
           [](Held held, Rows rows, const std::vector<std::string>& key, Options options) {
             return AsPair(held.Write(rows, &Transaction::Upsert, key, options));
           })
      .def("delete",
           [](Held held, std::string_view filter) { return AsPair(held.Step(&Transaction::Delete, filter)); })
      .def("add_files", [](Held held, const std::string& path, bool refuse_duplicates) {
        return held
            .Step(&Transaction::AddFiles, path, AddFilesOptions{.refuse_duplicates = refuse_duplicates})
            .rows;
      });
}

}  // namespace

std::shared_ptr<Transaction> HeldTransaction::Borrow() const {
  if (!transaction_) Raise({ErrorKind::kInvalid, "the transaction has ended"});
  if (is_inherited()) Raise({ErrorKind::kInvalid, "the transaction belongs to the parent of this process"});
  if (transaction_.use_count() > 1)
    Raise({ErrorKind::kInvalid, "the transaction is in the middle of another step"});
  return transaction_;
}

Transaction HeldTransaction::Take() {
  Transaction taken = std::move(*Borrow());
  transaction_.reset();
  return taken;
}

void BindTransaction(nb::module_& module) {
  nb::class_<AppendOptions>(module, "AppendOptions").def(nb::init<std::string, bool>());
  nb::class_<HeldTransaction> type(module, "Transaction");
  BindRowChanges(type);
  type.def("table", [](HeldTransaction& held) { return held.Step(&Transaction::table); })
      .def("is_open", &HeldTransaction::is_open)
      .def("abort", Abort)
      .def("use_branch", AsStep(&Transaction::UseBranch))
      .def("set_snapshot_properties", AsStep(&Transaction::SetSnapshotProperties))
      .def("change_schema",
           [](HeldTransaction& held, const nb::list& changes) {
             held.Step(&Transaction::ChangeSchema, ChangesIn(changes));
           })
      .def("replace_partition_field", AsStep(&Transaction::ReplacePartitionField))
      .def("set_sort_order", AsStep(&Transaction::SetSortOrder))
      .def("set_properties", AsStep(&Transaction::SetProperties))
      .def("remove_properties", AsStep(&Transaction::RemoveProperties))
      .def("rollback_to", AsStep(&Transaction::RollbackTo))
      .def("set_current_snapshot", AsStep(&Transaction::SetCurrentSnapshot))
      .def("drop_branch", AsStep(&Transaction::DropBranch))
      .def("drop_tag", AsStep(&Transaction::DropTag))
      .def("fast_forward", AsStep(&Transaction::FastForward))
      .def("cherry_pick", AsStep(&Transaction::CherryPick))
      .def("create_ref", [](HeldTransaction& held, bool is_branch, std::string_view name,
                            const std::string& at, std::optional<int64_t> ref_age,
                            std::optional<int> snapshots, std::optional<int64_t> snapshot_age) {
        held.Step(is_branch ? &Transaction::CreateBranch : &Transaction::CreateTag, name,
                  RefOptions{at, false, {ref_age, snapshots, snapshot_age}});
      });
  module.def("begin", Begin);
  module.def("change", Change);
  module.def("commit", CommitAll);
}

}  // namespace bergy::python
