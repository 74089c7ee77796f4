// SQL sessions.
#include "python/bindings.h"
#include "python/held_rows.h"

namespace bergy::python {
namespace {

// Any thread may read a result, so all take turns.
struct GuardedSession {
  SqlSession session;
  std::unique_ptr<std::mutex> mutex = std::make_unique<std::mutex>();
};

class HeldSession {
 public:
  explicit HeldSession(const Warehouse& warehouse)
      : guarded_(OwnedByThisProcess(GuardedSession{SqlSession(warehouse.CancelledBy(cancel_))})) {}

  // The statement's rows, if it has any, and what it committed.
  std::pair<std::optional<HeldRows>, std::string> Execute(std::string_view statement, int64_t held_bytes) {
    using Outcome = std::pair<std::optional<HeldRows>, std::string>;
    return Call(cancel_, [&] {
      const std::scoped_lock lock(*guarded_->mutex);
      return guarded_->session.Execute(statement).and_then([&](const SqlResult& result) -> Result<Outcome> {
        if (!result.rows) return Outcome(std::nullopt, result.committed);
        return HeldRows::Read(result.rows, held_bytes, cancel_, {guarded_, guarded_->mutex.get()})
            .transform([&](const HeldRows& rows) { return Outcome(rows, result.committed); });
      });
    });
  }

  bool InTransaction() {
    return Call(cancel_, [&]() -> Result<bool> {
      const std::scoped_lock lock(*guarded_->mutex);
      return guarded_->session.in_transaction();
    });
  }

 private:
  Cancel cancel_ = NewCancel();
  std::shared_ptr<GuardedSession> guarded_;
};

}  // namespace

void BindSql(nb::module_& module) {
  nb::class_<HeldSession>(module, "Session")
      .def(nb::init<const Warehouse&>())
      .def("execute", &HeldSession::Execute)
      .def("in_transaction", &HeldSession::InTransaction);
  module.def("split_sql", [](std::string_view script) {
    return ListOf(SplitSql(script).statements,
                  [](const SqlScript::Statement& each) { return std::pair(each.text, each.line); });
  });
}

}  // namespace bergy::python
