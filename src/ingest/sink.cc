#include "ingest/sink.h"

#include <ranges>

#include "commit/stream_marks.h"
#include "commit/territory.h"
#include "maintain/job.h"
#include "table/row_operations.h"

namespace bergy {
namespace {

Sink::Outcome OutcomeOf(Decoded decoded, const RowCounts& rows) {
  const IngestCounts counts{decoded.batch.records(), rows.added, rows.removed, std::ssize(decoded.rejected)};
  return {.batch = std::move(decoded.batch), .counts = counts, .stopper = std::move(decoded.stopper)};
}

}  // namespace

// The batches, the writer and the upkeep all hold memory at once.
Sink::Sink(Warehouse warehouse, std::string name, const IngestOptions& options, const Source& source,
           std::optional<RejectsFile> rejects)
    : warehouse_(std::move(warehouse)),
      name_(std::move(name)),
      options_(options),
      source_(source),
      context_(warehouse_.state().context.WithShareOfMemory(3)),
      rejects_(std::move(rejects)),
      keyed_(options.equality_deletes) {
  context_.on_progress = nullptr;
}

Result<Position> Sink::Attach(const Target& target) {
  const Table table = WithContext(target.table, context_);
  // All that can be wrong is found before the stream is taken from a process that works.
  TRY(At(table.name(), ShapeOf(table.schema(), options_)));
  if (options_.keep_snapshots) TRY(At(table.name(), CheckMayDeleteFiles(MetadataIn(table))));
  if (options_.equality_deletes && table.format_version() < 2)
    return Invalid("equality deletes need 'format-version'='2' or later");
  if (!options_.id.empty()) {
    const std::string recorded = MarkIn(table.properties(), options_.id).position;
    const std::optional<std::string> of_rows =
        TRY(PositionInHistory(MetadataIn(table), MetadataIn(table).Head(target.branch), options_.id));
    if (options_.resume != Resume::kRestart)
      TRY(PositionAt(options_.resume == Resume::kReplay ? of_rows.value_or(recorded) : recorded, table));
  }
  table_ = table;
  branch_ = target.branch;
  upkeep_.emplace(options_, branch_, context_);
  if (options_.id.empty()) return Position();
  const StreamWriter& writer =
      writer_.emplace(TRY(StreamWriter::Claim(table, options_.id, options_.resume, branch_)));
  table_ = writer.table();
  return PositionAt(writer.position(), writer.table());
}

Result<Position> Sink::PositionAt(std::string_view marks, const Table& table) const {
  Properties properties = table.properties();
  Position position = TRY(ParsePosition(marks, properties[StreamKey(options_.id, "files")]));
  if (!position.marks.empty() && position.marks["source"] != source_.kind())
    return Invalid("stream {} has read a {} source, not a {} one; choose another --id", options_.id,
                   position.marks["source"], source_.kind());
  TRY(source_.Adopt(position));
  return position;
}

Result<Table> Sink::CreateTable(Schema schema) const {
  Transaction staged = TRY(warehouse_.StageTable(name_, DefinitionOf(std::move(schema), options_.load)));
  TRY(ShapeOf(staged.schema(), options_));
  return staged.Commit();
}

// There is still none after it if no record has a row.
Status Sink::FindOrCreateTable(const Batch& batch) {
  std::optional<Target> target = TRY(FindTarget(warehouse_, name_, options_.load));
  if (!target) {
    Schema schema = TRY(ColumnsOfFirstBatch(batch, options_, context_));
    if (schema.fields.empty()) return {};
    const Result<Table> created = CreateTable(std::move(schema));
    // The name is taken by a rival's table, or else by a view.
    if (FailedWith(created, ErrorKind::kAlreadyExists))
      target = TRY(FindTarget(warehouse_, name_, options_.load));
    if (!target) target = Target{TRY(created), std::string(kMainBranch)};
  }
  // This process has read from the source's start, which is right only if nothing was committed.
  const bool is_unclaimed = options_.id.empty() || MarkIn(target->table.properties(), options_.id).epoch == 0;
  if (is_unclaimed && TRY(Attach(*target)).marks.empty()) return {};
  return Invalid("another process has created {} and taken stream {} over, so this one stops", name_,
                 options_.id);
}

// A batch is decoded again after a conflict, and its bad records are mostly the same.
Status Sink::SetAside(std::span<const BadRecord> records) {
  std::vector<BadRecord> news;
  for (const BadRecord& bad : records) {
    if (set_aside_.emplace(bad.records.get(), bad.record).second) news.push_back(bad);
  }
  return rejects_ ? rejects_->Append(news) : Status();
}

Status Sink::AddSteps(Transaction& transaction, const Decoded& decoded, const Position& after,
                      RowCounts& rows) {
  TRY(transaction.UseBranch(branch_));
  if (!has_set_properties_) {
    TRY(transaction.SetProperties(options_.load.properties));
    if (upkeep_) TRY(upkeep_->Prepare(transaction));
  }
  if (writer_ && source_.kind() == "folder")
    TRY(transaction.SetProperties({{StreamKey(options_.id, "files"), TextOfFiles(after.files)}}));
  if (decoded.needed) TRY(transaction.ChangeSchema({change::UnionByName{*decoded.needed}}));
  if (transaction.schema().fields != decoded.shape.fields)
    return Conflict("another writer changed the columns");
  const auto batches = std::ranges::to<std::vector>(decoded.changes | std::views::transform(&Changes::rows));
  rows = TRY(decoded.shape.key.empty() ? AppendPlain(transaction, StreamOf(batches))
                                       : keyed_.Apply(transaction, decoded.shape.key, decoded.changes))
             .rows;
  return {};
}

Result<Table> Sink::Write(const Table& now, const Decoded& decoded, const Position& after, RowCounts& rows) {
  const bool reads_table = !decoded.shape.key.empty() && !options_.equality_deletes;
  const std::shared_ptr<void> turn = reads_table ? TakeChangeTurn(now) : nullptr;
  const auto work = [&](Transaction& transaction) { return AddSteps(transaction, decoded, after, rows); };
  return writer_ ? writer_->Commit(TextOfMarks(after.marks), work) : now.Change(work, {.takes_turns = false});
}

Result<Sink::Outcome> Sink::Commit(const Batch& batch, Position& position, int64_t most_memory) {
  set_aside_.clear();
  if (!table_) TRY(FindOrCreateTable(batch));
  if (!table_) {
    Decoded decoded = TRY(DecodeWithoutTable(batch, options_, context_));
    TRY(SetAside(decoded.rejected));
    decoded.batch.Advance(position);
    return OutcomeOf(std::move(decoded), {});
  }
  // A stream has nobody to run it again, so it outlasts many more conflicts than a statement does.
  constexpr int kMostRuns = 20;
  for (int run = 1;; ++run) {
    const Table now = TRY(table_->Reload());
    Decoded decoded = TRY(Decode(batch, now, options_, most_memory));
    if (decoded.stopper && decoded.batch.records() == 0) return OutcomeOf(std::move(decoded), {});
    TRY(SetAside(decoded.rejected));
    Position after = position;
    decoded.batch.Advance(after);
    RowCounts rows;
    Result<Table> committed = Write(now, decoded, after, rows);
    const bool is_lost = FailedWith(committed, ErrorKind::kConflict) ||
                         (FailedWith(committed, ErrorKind::kNotFound) && HasExpiredSince(now));
    if (is_lost && run < kMostRuns) continue;
    table_ = TRY(std::move(committed));
    position = std::move(after);
    context_.ReleaseFreedMemory();
    has_set_properties_ = true;
    Outcome outcome = OutcomeOf(std::move(decoded), rows);
    outcome.is_in_table = true;
    if (!writer_ && rows.added + rows.removed == 0) return outcome;
    if (const Snapshot* head = MetadataIn(*table_).Head(branch_)) outcome.snapshot_id = head->id;
    if (upkeep_) upkeep_->Committed(*table_);
    return outcome;
  }
}

void Sink::Finish(const std::function<bool()>& hurries) {
  if (upkeep_) upkeep_->Finish(hurries);
}

}  // namespace bergy
