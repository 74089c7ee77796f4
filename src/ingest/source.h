// Where records come from.
#pragma once

#include "ingest/feed.h"
#include "ingest/file_records.h"

namespace bergy {

class Source {
 public:
  virtual ~Source() = default;

  // "file", "folder" or "kafka". The positions of one kind mean nothing to another.
  virtual std::string kind() const = 0;
  // Makes a recorded position one to go on from.
  virtual Status Adopt(Position& /*position*/) const { return {}; }
  // Pushes what follows `start`, until the end or until no more is wanted. It runs on a thread of its own.
  virtual Status Read(const Position& start, Feed& feed) = 0;
  // From the committer's thread.
  virtual void Committed(const Position& /*position*/) {}
};

// Each checks that its source is there, and reads nothing yet.
Result<std::unique_ptr<Source>> OpenFileSource(const std::string& path, const IngestOptions& options,
                                               ReadingRules rules);
Result<std::unique_ptr<Source>> OpenFolderSource(const std::string& folder, const IngestOptions& options,
                                                 ReadingRules rules);
Result<std::unique_ptr<Source>> OpenKafkaSource(std::string_view url, const IngestOptions& options,
                                                const Context& context);

}  // namespace bergy
