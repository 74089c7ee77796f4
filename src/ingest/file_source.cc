// A file, a file that grows, or a pipe.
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
  Status ReadAll(const Cursor& start, Feed& feed) {
    Cursor reached = TRY(ReadToEnd(start, feed));
    while (followed_) {
      // Passing over a last line that has no line break takes an end, though the file may go on.
      const bool is_same_file = has_feigned_end_ && !TRY(NextOfFollowed(feed)).empty();
      if (is_same_file) followed_->Rewind();
      reached = TRY(ReadToEnd(is_same_file ? reached : Cursor(), feed));
    }
    return {};
  }

  Result<Cursor> ReadToEnd(const Cursor& start, Feed& feed) {
    is_passing_over_ = start.records > 0;
    ResumedFile file(TRY(pipe_ || followed_
                             ? RecordsOfLiveText(
                                   name_, format_, LiveBytes(feed), [this] { return IsCut(); }, rules_)
                             : RecordsOfFile(input_, rules_)));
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
    while (std::optional<Piece> piece = TRY(file.Next())) {
      if (!pipe_) piece->bytes_behind = followed_ ? followed_->bytes_left() : input_.size - file.bytes_read();
      feed.Push(*std::move(piece), [&] { std::ignore = followed_ ? followed_->NoticeRotation() : Status(); });
      // What was taken from a pipe cannot be read again, so that is stopped only where it would read more.
      if (!pipe_) TRY(feed.CheckWanted());
    }
    return file.cursor();
  }

  // A feigned end makes whole only a line that was ingested before.
  bool IsCut() const { return followed_ && (has_feigned_end_ ? !is_passing_over_ : followed_->was_cut()); }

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
