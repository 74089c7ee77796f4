// A file, a file that grows, or a pipe.
#include <algorithm>
#include <filesystem>

#include <sys/stat.h>
#include "base/text.h"
#include "ingest/followed_file.h"
#include "ingest/resumed_file.h"
#include "ingest/source.h"
#include "ingest/whole_lines.h"
#include "storage/location.h"

namespace bergy {
namespace {

class FileSource final : public Source {
 public:
  FileSource(const std::string& path, const IngestOptions& options, ReadingRules rules)
      : path_(path),
        name_(path == "-" ? "standard input" : path),
        rules_(std::move(rules)),
        id_(options.id) {}

  Status Open(const IngestOptions& options) {
    const std::optional<InputFormat> chosen = TRY(FormatNamed(options.load.format));
    const std::string lower = Lower(FileNameOf(path_));
    format_ = chosen.value_or(lower.contains(".csv") || lower.contains(".tsv") ? InputFormat::kCsv
                                                                               : InputFormat::kJson);
    std::error_code error;
    if ((path_ == "-" || std::filesystem::is_other(path_, error)) && IsText(format_)) {
      pipe_ = TRY(OpenForReading(path_));
      struct stat source{};
      struct stat rejects{};
      if (fstat(pipe_->fd(), &source) == 0 && stat(options.rejects.c_str(), &rejects) == 0 &&
          S_ISREG(source.st_mode) && source.st_ino == rejects.st_ino && source.st_dev == rejects.st_dev)
        return Invalid("the rejects cannot go to the source itself");
      return CheckFitsDebezium(format_, options.debezium);
    }
    input_ = TRY(InputAt(path_, options.load.format, rules_.context));
    if (input_.size > 0) format_ = input_.format;
    if (options.follow == true && !IsText(format_))
      return Invalid("--follow needs CSV or JSON, since a file of {} cannot grow; follow its folder",
                     NameOf(format_));
    if (options.follow == true) followed_.emplace(TRY(FollowedFile::Open(path_, rules_.context)));
    if (!followed_ && path_ != "-" && std::filesystem::is_regular_file(path_, error))
      input_ = TRY(WithWholeLines(input_, options, rules_.context));
    return CheckFitsDebezium(format_, options.debezium);
  }

  std::string kind() const override { return "file"; }

  Status Read(const Position& start, Feed& feed) override { return At(name_, ReadAll(start.cursor(), feed)); }

 private:
  Status ReadAll(Cursor start, Feed& feed) {
    do {
      ResumedFile file = TRY(ResumeAt(start, feed));
      // Passing over a last line that has no line break takes an end. If the file goes on, that was not one.
      if (has_feigned_end_ && !TRY(NextOfFollowed(feed)).empty()) {
        followed_->Rewind();
        continue;
      }
      TRY(ReadToEnd(file, feed));
      start = Cursor();
    } while (followed_);
    return {};
  }

  Result<RecordStream> OpenRecords(Feed& feed) {
    if (!pipe_ && !followed_) return RecordsOfFile(input_, rules_);
    const auto is_cut = [this] { return followed_ && followed_->was_cut(); };
    RecordStream records = TRY(RecordsOfLiveText(name_, format_, LiveBytes(feed), is_cut, rules_));
    // Most logs get no new header, and taking a row for one would lose it.
    if (!header_.empty() &&
        std::ranges::find_first_of(records.header, header_, EqualsIgnoreCase) == records.header.end()) {
      return Invalid(
          "the new file starts with {}, which is not like the header before it; --columns names the columns "
          "of a log that has no header",
          Excerpt(Join(records.header, ",")));
    }
    header_ = records.header;
    return records;
  }

  Result<ResumedFile> ResumeAt(const Cursor& start, Feed& feed) {
    is_passing_over_ = start.records > 0;
    ResumedFile file(TRY(OpenRecords(feed)));
    if (TRY(file.PassOver(start, [&] {
          return followed_ ? followed_->NoticeRotation().and_then([&] { return feed.CheckWanted(); })
                           : feed.CheckWanted();
        })) != ResumedFile::Start::kSame) {
      return Invalid(
          "it does not start with the {} that stream {} has ingested. If it is a new source, choose another "
          "--id, or finish the old one and say --resume restart",
          Counted(start.records, "record"), id_);
    }
    is_passing_over_ = false;
    return file;
  }

  Status ReadToEnd(ResumedFile& file, Feed& feed) {
    while (std::optional<Piece> piece = TRY(file.Next())) {
      if (!pipe_) piece->bytes_behind = followed_ ? followed_->bytes_left() : input_.size - file.bytes_read();
      feed.Push(*std::move(piece), [&] { std::ignore = followed_ ? followed_->NoticeRotation() : Status(); });
      // What was taken from a pipe cannot be read again, so that is stopped only where it would read more.
      if (!pipe_) TRY(feed.CheckWanted());
    }
    return {};
  }

  ByteStream LiveBytes(Feed& feed) {
    if (followed_) return [&] { return NextOfFollowed(feed); };
    return [this, &feed, bytes = BytesOfDescriptor(pipe_, [&] { return feed.CheckWanted(); }),
            was_short = false, is_within_line = false]() mutable {
      // Else a writer of single lines would make a piece of each.
      constexpr size_t kShortRead = 4096;
      if (was_short) std::ignore = feed.Sleep(2);
      Result<std::string> more = bytes();
      if (!more && is_within_line && !feed.is_abandoned())
        rules_.context.Warn(name_ + " was stopped within a line, which is not ingested");
      was_short = more && more->size() < kShortRead;
      is_within_line = more && !more->ends_with('\n');
      return more;
    };
  }

  Result<std::string> NextOfFollowed(const Feed& feed) {
    constexpr int64_t kPollMs = 25;
    has_feigned_end_ = false;
    while (true) {
      if (std::optional<std::string> more = TRY(followed_->Read())) return *std::move(more);
      // Records that were ingested are not worth waiting for.
      has_feigned_end_ = is_passing_over_;
      if (has_feigned_end_) return "";
      TRY(feed.Sleep(kPollMs));
    }
  }

  std::string path_;
  std::string name_;
  ReadingRules rules_;
  std::string id_;
  InputFormat format_ = InputFormat::kJson;
  Input input_;
  std::shared_ptr<Descriptor> pipe_;
  std::optional<FollowedFile> followed_;
  std::vector<std::string> header_;  // Of the file before.
  bool is_passing_over_ = false;
  bool has_feigned_end_ = false;
};

}  // namespace

Result<std::unique_ptr<Source>> OpenFileSource(const std::string& path, const IngestOptions& options,
                                               ReadingRules rules) {
  auto source = std::make_unique<FileSource>(path, options, std::move(rules));
  TRY(source->Open(options));
  return source;
}

}  // namespace bergy
