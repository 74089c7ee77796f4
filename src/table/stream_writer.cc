#include "base/text.h"
#include "bergy/stream.h"
#include "commit/edit_builder.h"
#include "commit/stream_marks.h"
#include "table/state.h"

namespace bergy {
namespace {

using MarkCheck = std::function<Status(const TableMetadata& table)>;

Failure Disagreement(std::string_view id, const std::optional<std::string>& of_rows,
                     std::string_view recorded) {
  const auto shown = [](std::string_view position) {
    return position.empty() ? "its start" : position.substr(0, 200);
  };
  return Invalid(
      "stream {} was committed up to {}, but the rows are those of {}, as after a rollback; start again with "
      "{}--resume skip to leave out what was rolled back",
      id, shown(recorded), of_rows ? shown(*of_rows) : "an earlier time, whose position has expired",
      of_rows ? "--resume replay to ingest the difference again, or " : "");
}

// `check` runs on each attempt to commit, and so holds against every other writer.
Status SetMark(Transaction& transaction, const std::string& id, const StreamMark& mark, bool is_in_snapshot,
               MarkCheck check) {
  if (is_in_snapshot) transaction.state().summary = AsProperties(mark, id);
  return AddStep(transaction.state(),
                 [=, check = std::move(check), branch = transaction.state().branch](
                     const TableMetadata& table, Attempt& attempt) -> Result<std::vector<Update>> {
                   TRY(check(table));
                   // A REST catalog would else take a claim on top of a commit that it has not seen.
                   attempt.read_branches.insert(branch);
                   Properties properties = AsProperties(mark, id);
                   if (is_in_snapshot) properties.merge(TimeOfMark(table, id));
                   return std::vector<Update>{update::SetProperties{std::move(properties)}};
                 });
}

// A mark needs a snapshot, even if no row came with it.
Status EnsureMarkedSnapshot(Transaction& transaction, const std::string& id, const std::string& position) {
  const TransactionState& state = transaction.state();
  const TableMetadata& table = TRY(StillOpen(state))->staged();
  if (!state.wap_id.empty()) return Unsupported("a stream's commits cannot be staged");
  const Snapshot* head = table.Head(state.branch);
  const bool is_new = head != nullptr && state.pending->base()->FindSnapshot(head->id) == nullptr;
  if (is_new && TRY(PositionInHistory(table, head, id)) == position) return {};
  Ledger unused(state.pending->storage());
  return AddStep(state, EditIntent(state, TRY(EditBuilder(table, unused).Finish())));
}

}  // namespace

Result<StreamWriter> StreamWriter::Claim(const Table& table, std::string id, Resume resume,
                                         std::string branch) {
  TRY(CheckStreamId(id));
  StreamWriter writer(table, std::move(id), std::move(branch));
  writer.table_ = TRY(table.Change(
      [&](Transaction& transaction) -> Status {
        TRY(transaction.UseBranch(writer.branch_));
        const auto state_of = [&](const TableMetadata& metadata) {
          return PositionInHistory(metadata, metadata.Head(writer.branch_), writer.id_)
              .transform([&](const auto& of_rows) {
                const StreamMark mark = MarkIn(metadata.properties, writer.id_);
                return std::tuple(mark.epoch, mark.position, of_rows);
              });
        };
        const auto seen = TRY(state_of(transaction.state().pending->staged()));
        const auto& [epoch, recorded, of_rows] = seen;
        if (of_rows != recorded && (resume == Resume::kAsk || (resume == Resume::kReplay && !of_rows)))
          return At(table.name(), Status(Disagreement(writer.id_, of_rows, recorded)));
        writer.epoch_ = epoch + 1;
        writer.position_ = resume == Resume::kReplay ? of_rows.value_or("") : recorded;
        if (resume == Resume::kRestart) writer.position_.clear();
        // A REST catalog cannot be told to look at the epoch, so there only a new snapshot fences a commit
        // that is on its way.
        const bool needs_snapshot =
            of_rows != writer.position_ || table.state().warehouse->catalog->merges_commits();
        TRY(SetMark(transaction, writer.id_, {writer.epoch_, writer.position_}, needs_snapshot,
                    [state_of, seen](const TableMetadata& now) -> Status {
                      return TRY(state_of(now)) == seen
                                 ? Status()
                                 : Conflict("the stream's last writer has just committed");
                    }));
        return needs_snapshot ? EnsureMarkedSnapshot(transaction, writer.id_, writer.position_) : Status();
      },
      {.takes_turns = false}));
  return writer;
}

Result<Table> StreamWriter::Commit(std::string_view position,
                                   const std::function<Status(Transaction&)>& work) {
  if (position.empty()) return Invalid("a stream's position cannot be empty");
  const StreamMark next{epoch_, std::string(position)};
  bool had_landed = false;
  const MarkCheck check = [&](const TableMetadata& table) -> Status {
    const StreamMark now = MarkIn(table.properties, id_);
    if (now.epoch != epoch_)
      return Invalid(
          "another process has taken stream {} over (epoch {}, where this one has {}), so this one stops",
          id_, now.epoch, epoch_);
    const std::optional<std::string> of_rows = TRY(PositionInHistory(table, table.Head(branch_), id_));
    if (of_rows != now.position) return Disagreement(id_, of_rows, now.position);
    had_landed = now.position == next.position;
    if (had_landed) return AlreadyExists("stream {} is at that position already", id_);
    if (now.position != position_)
      return Invalid("stream {} is at {}, and not where this writer left it", id_, Excerpt(now.position));
    return {};
  };
  Result<Table> after = table_.Change(
      [&](Transaction& transaction) -> Status {
        TRY(transaction.UseBranch(branch_));
        TRY(SetMark(transaction, id_, next, /*is_in_snapshot=*/true, check));
        TRY(work(transaction));
        return EnsureMarkedSnapshot(transaction, id_, next.position);
      },
      {.takes_turns = false});
  table_ = TRY(had_landed ? table_.Reload() : std::move(after));
  position_ = next.position;
  return table_;
}

}  // namespace bergy
