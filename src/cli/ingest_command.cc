#include <malloc.h>
#include <unistd.h>

#include <chrono>
#include <format>

#include "cli/argument_values.h"
#include "cli/load_options.h"
#include "cli/output.h"

namespace bergy::cli {
namespace {

struct IngestArguments {
  std::string table;
  std::string source = "-";
  double interval_ms = 60'000;
  IngestOptions options;
};

// Tells programs of each commit, and people now and then.
class IngestReporter {
 public:
  IngestReporter(Invocation& call, std::string table) : call_(call), table_(std::move(table)) {}

  void operator()(const IngestCommit& commit) {
    total_ += commit.counts;
    commits_ += commit.snapshot_id ? 1 : 0;
    call_.committed = {Summary()};
    // The table matters more than whoever was reading this.
    if (call_.wants_json()) std::ignore = call_.terminal.Print(JsonOfCommit(commit) + '\n');
    if (Clock::now() - last_told_ >= std::chrono::seconds(10)) TellProgress(commit);
  }

  std::string Summary() const {
    std::string text =
        std::format("ingested {} into {} in {}", Counted(total_.records - total_.rejected, "record"), table_,
                    Counted(commits_, "commit"));
    if (total_.rows_removed > 0) text += ", replacing or deleting " + Counted(total_.rows_removed, "row");
    if (total_.rejected > 0) text += ", and rejected " + Counted(total_.rejected, "record");
    return text;
  }

 private:
  using Clock = std::chrono::steady_clock;

  static std::string JsonOfCommit(const IngestCommit& commit) {
    return JsonObject()
        .Add("snapshot_id", CellOf(commit.snapshot_id))
        .AddJson("position", commit.position)
        .Add("records", commit.counts.records)
        .Add("rows_added", commit.counts.rows_added)
        .Add("rows_removed", commit.counts.rows_removed)
        .Add("rejected", commit.counts.rejected)
        .Add("records_per_second", commit.records_per_second)
        .AddJson("commit_ms", std::format("{:.3f}", static_cast<double>(commit.commit_micros) / 1000))
        .Add("lag_ms", commit.lag_ms)
        .Add("records_behind", CellOf(commit.records_behind))
        .Add("bytes_behind", CellOf(commit.bytes_behind))
        .text();
  }

  void TellProgress(const IngestCommit& commit) {
    const Clock::time_point now = Clock::now();
    const int64_t seconds = (now - std::exchange(last_told_, now)) / std::chrono::seconds(1);
    const int64_t records = total_.records - std::exchange(records_told_, total_.records);
    std::string line =
        std::format("{}; {} a second, lag {:.1f} s", Summary(), Counted(records / seconds, "record"),
                    static_cast<double>(commit.lag_ms) / 1000);
    if (commit.records_behind) line += std::format(", {} behind", Counted(*commit.records_behind, "record"));
    if (commit.bytes_behind) line += std::format(", {} behind", FormatByteSize(*commit.bytes_behind));
    call_.terminal.Say(line);
  }

  Invocation& call_;
  std::string table_;
  IngestCounts total_;
  int64_t commits_ = 0;
  Clock::time_point last_told_ = Clock::now();
  int64_t records_told_ = 0;
};

// Left to adapt, glibc keeps up to 64 MB at the top of each thread's arena, where malloc_trim does not reach,
// and a long stream's compactions fill one arena after another. A library must not decide this.
void KeepLittleFreedMemory() {
  constexpr int kKeptByEachArena = 1 << 20;
  constexpr int kSmallestMapped = 4 << 20;
  mallopt(M_TRIM_THRESHOLD, kKeptByEachArena);
  mallopt(M_MMAP_THRESHOLD, kSmallestMapped);
}

// The first commit may be a minute away, and until then nothing else shows that it works.
void TellWhatIsFollowed(Invocation& call, const IngestArguments& arguments) {
  if (isatty(STDERR_FILENO) == 0 ||
      !arguments.options.follow.value_or(arguments.source.starts_with("kafka://")))
    return;
  call.terminal.Say(
      std::format("following {}; committing at {}, when one has waited {:g} s (--interval), and at Ctrl-C",
                  arguments.source == "-" ? "standard input" : arguments.source,
                  Counted(arguments.options.batch_rows, "record"), arguments.interval_ms / 1000));
}

Status RunIngest(Invocation& call, IngestArguments& arguments) {
  KeepLittleFreedMemory();
  TellWhatIsFollowed(call, arguments);
  IngestReporter reporter(call, arguments.table);
  arguments.options.interval_ms = static_cast<int64_t>(arguments.interval_ms);
  arguments.options.stop = {std::shared_ptr<void>(), &call.cancel};
  arguments.options.on_commit = std::ref(reporter);
  return Ingest(call.warehouse, arguments.table, arguments.source, arguments.options)
      .transform([&](const IngestResult&) { call.terminal.Say(reporter.Summary()); });
}

void AddBatchOptions(CLI::App& ingest, IngestArguments& arguments) {
  ingest
      .add_option("--batch-rows", arguments.options.batch_rows, "Commit at so many records (default 1000000)")
      ->check(CLI::Range(int64_t{1}, INT64_MAX / 2).description(""))
      ->type_name("N");
  ingest
      .add_option("--interval", arguments.interval_ms,
                  "Commit when a record has waited so long (default 60s)")
      ->check(CLI::Range(0.0, 1e12).description(""))
      ->transform(Duration())
      ->type_name("500ms|1s|5m");
}

}  // namespace

Command AddIngestCommand(CLI::App& app) {
  const auto arguments = std::make_shared<IngestArguments>();
  IngestOptions& options = arguments->options;
  CLI::App* ingest = app.add_subcommand("ingest", "Put a stream into a table, a commit a batch");
  ingest->footer(
      "The table is created if it is missing. SIGTERM or Ctrl-C commits what was read.\n\nExample:\n  bergy "
      "ingest "
      "db.users kafka://broker:9092/users --id users --key id --interval 1s --keep-snapshots 100");
  ingest->add_option("TABLE", arguments->table, "Such as db.events")->required();
  ingest->add_option("SOURCE", arguments->source,
                     "A file, a folder or kafka://HOST:PORT/TOPIC (default: standard input)");
  AddBatchOptions(*ingest, *arguments);
  ingest->add_flag("--follow,!--no-follow", options.follow,
                   "Wait for more at the end (default: only for Kafka)");
  ingest
      ->add_option("--id", options.id,
                   "Commit the position under this name, so that a restart goes on from it")
      ->type_name("NAME");
  const std::map<std::string, Resume> resumes = {
      {"replay", Resume::kReplay}, {"skip", Resume::kSkip}, {"restart", Resume::kRestart}};
  ingest
      ->add_option_function<std::string>(
          "--resume", [&options, resumes](const std::string& word) { options.resume = resumes.at(word); },
          "After a rollback: ingest that again, or leave it out. Or start over")
      ->check(CLI::IsMember(resumes))
      ->needs("--id")
      ->type_name("");
  ingest->add_flag("--debezium", options.debezium, "Apply Debezium's inserts, updates and deletes");
  ingest->add_flag("--equality-deletes", options.equality_deletes,
                   "Write these, which not every engine reads");
  ingest->add_option("--rejects", options.rejects, "Append bad records to this file, and go on")
      ->type_name("FILE");
  CLI::Option* keep =
      ingest->add_option("--keep-snapshots", options.keep_snapshots, "Expire all but the newest")
          ->check(CLI::Range(1, INT32_MAX).description(""))
          ->type_name("N");
  ingest->add_flag("!--no-upkeep", options.upkeep, "Do not compact, prune or expire")->excludes(keep);
  AddPairs(*ingest, "--kafka", options.kafka, "A property of librdkafka");
  ingest->add_option("--schema-registry", options.schema_registry, "For Avro from Kafka")->type_name("URL");
  AddLoadOptions(*ingest, options.load);
  return {ingest, [arguments](Invocation& call) { return RunIngest(call, *arguments); },
          /*finishes_on_signal=*/true};
}

}  // namespace bergy::cli
