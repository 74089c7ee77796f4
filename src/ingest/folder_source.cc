// A folder that files land in.
#include <algorithm>
#include <set>

#include "base/text.h"
#include "ingest/followed_file.h"
#include "ingest/landed_files.h"
#include "ingest/resumed_file.h"
#include "ingest/source.h"
#include "storage/location.h"

namespace bergy {
namespace {

using PositionEdit = std::function<void(Position&)>;

class FolderSource final : public Source {
 public:
  FolderSource(std::string folder, const IngestOptions& options, ReadingRules rules)
      : folder_(std::move(folder)), rules_(std::move(rules)), options_(options) {}

  std::string kind() const override { return "folder"; }
  Status Adopt(Position& position) const override { return UndoLaterFiles(position); }

  Status Read(const Position& start, Feed& feed) override {
    if (options_.resume == Resume::kReplay)
      rules_.context.Warn("only the files that are still in " + folder_ + " can be replayed");
    read_ = start;
    while (true) {
      const int64_t started_ms = NowMillis();
      const std::vector<LandedFile> news = TRY(ListNews(feed));
      const int64_t listing_ms = NowMillis() - started_ms;
      bytes_left_ = 0;
      for (const LandedFile& each : news) bytes_left_ += each.file.size;
      for (const LandedFile& each : news) {
        TRY(feed.CheckWanted());
        bytes_left_ -= each.file.size;
        const bool is_current = each.name == read_.Text(kFileNameKey);
        if (IsComplete(each.file)) TRY(At(each.file.location, ReadFile(each, feed)));
        // There is one cursor, so the others wait for the file that it is in.
        if (is_current && read_.marks.contains(kFileNameKey)) break;
      }
      if (options_.follow != true) return {};
      TRY(feed.Sleep(std::max<int64_t>(100, 5 * listing_ms)));
    }
  }

 private:
  // To what was read, and with the next commit to the table's position.
  void Edit(const PositionEdit& edit, Feed& feed) {
    edit(read_);
    feed.Push({.advance = [edit](Position& position, int64_t) { edit(position); }});
  }

  bool IsComplete(const ListedFile& file) const {
    constexpr int64_t kSettleMs = 2000;
    const bool follows = options_.follow == true;
    const auto opened = OpenForReading(file.location);
    const std::optional<bool> is_open = opened ? IsOpenForWriting(**opened) : std::nullopt;
    if (is_open == true && !follows)
      rules_.context.Warn(file.location + " is still being written, and is left for the next run");
    return is_open ? !*is_open : !follows || std::abs(NowMillis() - file.modified_ms) > kSettleMs;
  }

  // A listing can miss a file that is being renamed, so one is forgotten only if the next lacks it too.
  Result<std::vector<LandedFile>> ListAndForget(Feed& feed) {
    std::set<uint64_t> gone;
    for (bool is_second = false;; is_second = true) {
      const std::vector<LandedFile> present = TRY(ListLanded(folder_));
      if (FollowRenames(present, read_))
        feed.Push({.advance = [now = read_](Position& position, int64_t) { position = now; }});
      std::set<uint64_t> missing;
      for (const auto& [key, file] : read_.files.by_name) {
        if (!is_second || gone.contains(key)) missing.insert(key);
      }
      for (const LandedFile& file : present) missing.erase(file.key);
      gone = std::move(missing);
      if (gone.empty()) return present;
      if (!is_second) continue;
      Edit(
          [gone](Position& position) {
            std::erase_if(position.files.by_name,
                          [&](const auto& pair) { return gone.contains(pair.first); });
          },
          feed);
      return present;
    }
  }

  Result<std::vector<LandedFile>> ListNews(Feed& feed) {
    std::vector<LandedFile> news = TRY(ListAndForget(feed));
    const std::string current = read_.Text(kFileNameKey);
    if (!current.empty() && !std::ranges::contains(news, current, &LandedFile::name)) {
      rules_.context.Warn(std::format("{} has left {} after only {} of it", current, folder_,
                                      Counted(read_.cursor().records, "record")));
      Edit([](Position& position) { position.marks.erase(kFileNameKey); }, feed);
    }
    std::erase_if(news, [&](const LandedFile& each) {
      const auto known = read_.files.by_name.find(each.key);
      return each.name != current && (each.file.size == 0 || (known != read_.files.by_name.end() &&
                                                              known->second.stamp == each.stamp));
    });
    std::ranges::stable_partition(news, [&](const LandedFile& each) { return each.name == current; });
    return news;
  }

  Result<ResumedFile> OpenAt(const Input& input, const Cursor& start, const Feed& feed) const {
    ResumedFile file(TRY(RecordsOfFile(input, rules_)));
    const ResumedFile::Start found = TRY(file.PassOver(start, [&] { return feed.CheckWanted(); }));
    if (found == ResumedFile::Start::kSame) return file;
    if (found == ResumedFile::Start::kChanged) {
      return Invalid(
          "it was changed after {} of it had been ingested; move it away, or put a copy of it under a new "
          "name in its place to ingest all of it again",
          Counted(start.records, "record"));
    }
    rules_.context.Warn(input.name +
                        " has other content than the file of that name that was ingested, and counts as new");
    return OpenAt(input, {}, feed);
  }

  // Pushes all but the last piece, which it returns, so that the file's end is committed with its last
  // records.
  Result<Piece> PushPieces(const LandedFile& landed, ResumedFile& file, int64_t size, Feed& feed) const {
    Piece held;
    while (std::optional<Piece> piece = TRY(file.Next())) {
      piece->bytes_behind = bytes_left_ + size - file.bytes_read();
      piece->advance = [landed, inner = std::move(piece->advance)](Position& position, int64_t end) {
        position.marks[kFileNameKey] = landed.name;
        position.marks[kFileIdentityKey] = std::to_string(landed.identity);
        inner(position, end);
      };
      if (held.records) feed.Push(std::move(held));
      held = *std::move(piece);
      TRY(feed.CheckWanted());
    }
    held.bytes_behind = bytes_left_;
    return held;
  }

  Status ReadFile(const LandedFile& landed, Feed& feed) {
    Result<Input> opened = InputAt(landed.file.location, rules_.options.format, rules_.context);
    if (FailedWith(opened, ErrorKind::kNotFound)) return {};
    Input input = TRY(std::move(opened));
    input.open = [file = TRY(input.open())] { return file; };
    // The name may be another file's by now, which the next listing will sort out.
    if (!IsStillThere(landed)) return {};
    TRY(CheckFitsDebezium(input.format, options_.debezium));
    const auto known = read_.files.by_name.find(landed.key);
    FinishedFile finished = known == read_.files.by_name.end() ? FinishedFile() : known->second;
    const bool is_current = read_.Text(kFileNameKey) == landed.name;
    ResumedFile file = TRY(OpenAt(input, is_current ? read_.cursor() : finished.cursor, feed));
    if (file.cursor().records == 0) finished = {};
    Piece last = TRY(PushPieces(landed, file, input.size, feed));
    // A file that was only touched keeps its number.
    const bool has_news = last.records || is_current;
    const int64_t number = has_news ? read_.files.highest + 1 : finished.number;
    finished = {finished.first_number > 0 ? finished.first_number : number, number, landed.stamp,
                landed.identity, file.cursor()};
    last.advance = [inner = std::move(last.advance), last_end = last.range.end, key = landed.key, finished,
                    has_news](Position& position, int64_t end) {
      if (end < last_end) return inner(position, end);
      position.files.by_name[key] = finished;
      if (!has_news) return;
      position.files.highest = finished.number;
      position.marks = {{"source", "folder"}, {kFileNumberKey, std::to_string(finished.number)}};
    };
    last.advance(read_, last.range.end);
    feed.Push(std::move(last));
    WarnOfManyFiles();
    return {};
  }

  void WarnOfManyFiles() {
    constexpr size_t kManyFiles = 10'000;
    if (read_.files.by_name.size() <= kManyFiles || std::exchange(has_warned_, true)) return;
    rules_.context.Warn(
        std::format("{} has over {} that are finished, and each commit lists them all; move old ones away",
                    folder_, Counted(kManyFiles, "file")));
  }

  std::string folder_;
  ReadingRules rules_;
  const IngestOptions& options_;

  Position read_;  // As of the last file whose end was pushed.
  int64_t bytes_left_ = 0;
  bool has_warned_ = false;
};

}  // namespace

Result<std::unique_ptr<Source>> OpenFolderSource(const std::string& folder, const IngestOptions& options,
                                                 ReadingRules rules) {
  const std::optional<std::string> rejects =
      options.rejects.empty() ? std::nullopt
                              : PathWithin(CanonicalLocation(options.rejects), CanonicalLocation(folder));
  if (rejects && !IsHiddenPath(rejects->substr(1)))
    return Invalid("the rejects would be ingested in their turn, since {} is in {}", options.rejects, folder);
  TRY(DataFilesIn(folder));
  return std::make_unique<FolderSource>(folder, options, std::move(rules));
}

}  // namespace bergy
