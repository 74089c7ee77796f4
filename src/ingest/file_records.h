// The records of one file or pipe, in any format.
#pragma once

#include "ingest/records.h"
#include "load/input_files.h"

namespace bergy {

class FileRecords : public virtual Records {
 public:
  // Tells whether a record that is read again is the same.
  virtual uint64_t HashOf(int64_t record) const = 0;
};
using FileRecordsPtr = std::shared_ptr<const FileRecords>;

struct RecordStream {
  // Gives what is at hand, or null at the end.
  std::move_only_function<Result<FileRecordsPtr>()> next;
  std::function<int64_t()> bytes_read;
  std::vector<std::string> header;  // Only of CSV.
};

struct ReadingRules {
  LoadOptions options;
  std::vector<Field> table;  // Its columns when the run began, if it existed.
  Context context;
};

Result<RecordStream> RecordsOfFile(const Input& input, const ReadingRules& rules);
// Of text that can be read only once. `is_cut` tells whether its end may have come within a line.
Result<RecordStream> RecordsOfLiveText(const std::string& name, InputFormat format, ByteStream bytes,
                                       std::function<bool()> is_cut, const ReadingRules& rules);

// Debezium's events are JSON, and no file of another format may be taken for them.
Status CheckFitsDebezium(InputFormat format, bool is_debezium);

}  // namespace bergy
