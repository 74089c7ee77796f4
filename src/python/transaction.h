// A transaction as Python holds it.
#pragma once

#include "python/streams.h"

namespace bergy::python {

class HeldTransaction {
 public:
  // `cancel` is what stops the transaction's work.
  HeldTransaction(Transaction transaction, Cancel cancel)
      : transaction_(OwnedByThisProcess(std::move(transaction))), cancel_(std::move(cancel)) {}

  // Calls `function` with the transaction and the arguments, as Call does.
  template <typename Function, typename... Arguments>
  auto Step(const Function& function, const Arguments&... arguments) {
    const std::shared_ptr<Transaction> transaction = Borrow();
    return Call(cancel_, [&] { return std::invoke(function, *transaction, arguments...); });
  }

  // The same with rows before the arguments.
  template <typename Function, typename... Arguments>
  auto Write(const nb::iterator& capsules, const Function& function, const Arguments&... arguments) {
    Input rows(capsules, Borrow()->schema());
    const std::shared_ptr<Transaction> transaction = Borrow();
    return rows.CallReading(cancel_, [&] { return std::invoke(function, *transaction, rows, arguments...); });
  }

  // Ends Python's use of it.
  Transaction Take();
  bool is_open() const { return transaction_ != nullptr; }
  bool is_inherited() const { return getpid() != owner_; }

 private:
  // The GIL is all that guards the count of owners.
  std::shared_ptr<Transaction> Borrow() const;

  std::shared_ptr<Transaction> transaction_;
  Cancel cancel_;
  pid_t owner_ = getpid();
};

inline std::pair<int64_t, int64_t> AsPair(const RowCounts& counts) { return {counts.added, counts.removed}; }

}  // namespace bergy::python
