#include "bergy/ingest.h"

#include <chrono>
#include <filesystem>
#include <thread>

#include "base/text.h"
#include "commit/stream_marks.h"
#include "ingest/sink.h"
#include "ingest/source.h"
#include "storage/location.h"

namespace bergy {
namespace {

Status CheckIngestOptions(const std::string& source, const IngestOptions& options) {
  if (options.load.overwrite) return Invalid("a stream cannot overwrite its table");
  if (options.load.skip_footer != 0) return Invalid("a stream has no footer to skip");
  if (options.batch_rows < 1 || options.interval_ms < 0)
    return Invalid("a batch needs 1 row or more, and an interval of 0 or more");
  if (options.keep_snapshots && (*options.keep_snapshots < 1 || !options.upkeep))
    return Invalid("keeping snapshots needs upkeep, and a number from 1 up");
  if (options.equality_deletes && options.load.key.empty() && !options.debezium)
    return Invalid("--equality-deletes needs --key or --debezium");
  if (options.resume != Resume::kAsk && options.id.empty()) return Invalid("--resume needs --id");
  const bool is_kafka = SchemeOf(source) == "kafka";
  if (!is_kafka && (!options.kafka.empty() || !options.schema_registry.empty()))
    return Invalid("--kafka and --schema-registry are for a kafka:// source");
  const std::string& format = options.load.format;
  if (is_kafka && !format.empty() && !format.starts_with("json") && format != "avro")
    return Unsupported("Kafka's messages must be JSON or Avro, not {}", format);
  if (!options.rejects.empty() && CanonicalLocation(options.rejects) == CanonicalLocation(source))
    return Invalid("the rejects cannot go to the source itself");
  return options.id.empty() ? Status() : CheckStreamId(options.id);
}

Result<std::unique_ptr<Source>> OpenSource(const std::string& source, const IngestOptions& options,
                                           ReadingRules rules) {
  if (SchemeOf(source) == "kafka") return OpenKafkaSource(source, options, rules.context);
  const std::optional<std::string> path = LocalPath(source.empty() ? "-" : source);
  if (!path) return Unsupported("ingesting from {}: is not supported", SchemeOf(source));
  std::error_code error;
  if (path->find_first_of("*?[") != std::string::npos && !std::filesystem::exists(*path, error))
    return NotFound("no file {}; ingest takes no pattern, so give the folder", *path);
  return (std::filesystem::is_directory(*path, error) ? OpenFolderSource : OpenFileSource)(*path, options,
                                                                                           std::move(rules));
}

// Commits what the source's thread reads.
class Pump {
 public:
  Pump(Source& source, Sink& sink, const IngestOptions& options, const Context& context)
      : source_(source), sink_(sink), options_(options), feed_(options, context) {}

  Result<IngestResult> Run(Position position) {
    position.marks["source"] = source_.kind();
    const std::jthread reader([this, start = position](const std::stop_token& abandoned) {
      const std::stop_callback on_abandon(abandoned, [&] { feed_.Abandon(); });
      feed_.Close(Catching(ErrorKind::kInternal, [&] { return source_.Read(start, feed_); }));
    });
    for (bool has_more = true; has_more || pending_.waiting_since_ms();) {
      has_more = TRY(feed_.Fill(pending_));
      if (pending_.waiting_since_ms()) TRY(CommitBatch(position));
    }
    TRY(feed_.outcome());
    return result_;
  }

  const IngestResult& so_far() const { return result_; }

 private:
  using Clock = std::chrono::steady_clock;

  Status CommitBatch(Position& position) {
    const Clock::time_point start = Clock::now();
    // Whoever stops the run should not wait for many small commits.
    const Batch batch = pending_.First(feed_.is_stopping() ? pending_.records() : options_.batch_rows);
    const Sink::Outcome outcome = TRY(sink_.Commit(batch, position, feed_.most_memory()));
    pending_.DropFirst(outcome.batch);
    if (outcome.is_in_table) source_.Committed(position);
    if (outcome.is_in_table || outcome.counts.records > 0) Report(outcome, position, start);
    if (!outcome.stopper) return {};
    Error error{ErrorKind::kInvalid, outcome.stopper->Describe()};
    if (!options_.load.evolve) error = WithEvolveHint(std::move(error));
    return Invalid("{} (--rejects FILE would set it aside)", error.message);
  }

  void Report(const Sink::Outcome& outcome, const Position& position, Clock::time_point start) {
    const Clock::time_point now = Clock::now();
    const int64_t since_last = (now - std::exchange(last_commit_, now)) / std::chrono::microseconds(1);
    IngestCommit commit{outcome.counts, outcome.snapshot_id, TextOfMarks(position.marks),
                        outcome.counts.records * 1'000'000 / std::max<int64_t>(since_last, 1),
                        (now - start) / std::chrono::microseconds(1)};
    const int64_t now_ms = NowMillis();
    for (const Piece& piece : outcome.batch.pieces()) {
      if (piece.range.size() > 0)
        commit.lag_ms = std::max(commit.lag_ms,
                                 now_ms - piece.records->OldestTime(piece.range).value_or(piece.arrived_ms));
      commit.records_behind = piece.records_behind;
      commit.bytes_behind = piece.bytes_behind;
    }
    result_.counts += outcome.counts;
    result_.commits += outcome.snapshot_id ? 1 : 0;
    if (options_.on_commit) options_.on_commit(commit);
  }

  Source& source_;
  Sink& sink_;
  const IngestOptions& options_;
  Feed feed_;
  Batch pending_;
  IngestResult result_;
  Clock::time_point last_commit_ = Clock::now();
};

// A mistyped id reads its source again from the start.
void WarnIfNewAmongStreams(const Table& table, const std::string& id) {
  if (id.empty() || MarkIn(table.properties(), id).epoch > 0) return;
  const std::string pattern = StreamKey("*", "epoch");
  const std::string start = pattern.substr(0, pattern.find('*'));
  const std::string end = pattern.substr(start.size() + 1);
  std::vector<std::string> others;
  for (const auto& [key, value] : table.properties()) {
    if (key.size() >= pattern.size() && key.starts_with(start) && key.ends_with(end))
      others.push_back(key.substr(start.size(), key.size() - start.size() - end.size()));
  }
  if (others.empty()) return;
  ContextOf(table).Warn(std::format("stream {} is new, so its source is read from the start; {} also has {}",
                                    id, table.name(), Join(others, ", ")));
}

// For a run that failed after it had committed. `before` is the table as the run found it.
std::string RerunAdvice(std::string_view table, const std::optional<Target>& before,
                        const IngestOptions& options, const IngestResult& done) {
  const bool is_repeatable = !options.id.empty() || !options.load.key.empty() || options.debezium ||
                             options.kafka.contains("group.id");
  if (is_repeatable || done.counts.rows_added == 0) return "";
  const Snapshot* head = before ? MetadataIn(before->table).Head(before->branch) : nullptr;
  std::string undo = std::format("{} TABLE {}", before ? "TRUNCATE" : "DROP", table);
  if (head != nullptr && before->branch == kMainBranch) {
    undo = std::format("bergy rollback {} --to {}", QuoteForShell(table), head->id);
  } else if (head != nullptr) {
    undo = std::format("ALTER TABLE {} REPLACE BRANCH {} AS OF VERSION {}", before->table.name(),
                       before->branch, head->id);
  }
  return std::format(
      "\nA new run would add the {} that this one committed again; with --id NAME a run goes on where the "
      "last one stopped. To undo all commits since this one began: {}",
      Counted(done.counts.rows_added, "row"), undo);
}

Result<IngestResult> RunStream(const Warehouse& warehouse, std::string_view table,
                               const std::string& source_name, const IngestOptions& options) {
  TRY(CheckIngestOptions(source_name, options));
  const Context& context = warehouse.state().context;
  const std::optional<Target> target = TRY(FindTarget(warehouse, table, options.load));
  if (!target && options.debezium && options.load.key.empty())
    return Invalid("--debezium needs --key for a new table");
  const std::unique_ptr<Source> source =
      TRY(OpenSource(source_name, options,
                     {options.load, target ? target->table.schema().fields : std::vector<Field>(), context}));
  std::optional<RejectsFile> rejects;
  if (!options.rejects.empty()) rejects.emplace(TRY(RejectsFile::Open(options.rejects)));
  Sink sink(warehouse, std::string(table), options, *source, std::move(rejects));
  if (target) WarnIfNewAmongStreams(target->table, options.id);
  Position start = target ? TRY(sink.Attach(*target)) : Position();

  Pump pump(*source, sink, options, context);
  Result<IngestResult> result = pump.Run(std::move(start));
  if (!result) {
    result.error().message += RerunAdvice(table, target, options, pump.so_far());
    return result;
  }
  sink.Finish([&] { return (options.stop && *options.stop) || !context.CheckCancelled(); });
  return result;
}

}  // namespace

IngestCounts& IngestCounts::operator+=(const IngestCounts& more) {
  for (const auto count : {&IngestCounts::records, &IngestCounts::rows_added, &IngestCounts::rows_removed,
                           &IngestCounts::rejected})
    this->*count += more.*count;
  return *this;
}

Result<IngestResult> Ingest(const Warehouse& warehouse, std::string_view table, const std::string& source,
                            const IngestOptions& options) {
  return Catching(ErrorKind::kInternal, [&] { return RunStream(warehouse, table, source, options); });
}

}  // namespace bergy
