#include "ingest/key_index.h"

#include "base/hash.h"

namespace bergy {
namespace {

// A file gets its row ids when its table becomes format 3.
uint64_t IdentityOfFile(const DataFile& file) { return Checksum(file.path, file.first_row_id.value_or(-1)); }

}  // namespace

Result<std::vector<KeyHash>> HashKeys(const KeyColumns& key, const arrow::RecordBatch& batch) {
  const RowKeys::OfBatch keys = TRY(key.keys().Over(batch));
  std::vector<KeyHash> hashes(batch.num_rows());
  std::string bytes;
  for (int64_t row = 0; row < batch.num_rows(); ++row) {
    bytes.clear();
    keys.Append(row, bytes);
    hashes[row] = KeyHash::Of(bytes);
  }
  return hashes;
}

KeyIndex::KeyIndex(KeyColumns key, const Context& context)
    : key_(std::move(key)), places_(context, [this](uint32_t file) { return numbers_.contains(file); }) {}

Status KeyIndex::Find(ScanSpec scan, std::span<const KeyHash> keys, const Visitor& visit) {
  scan.reads_whole_files = true;
  TRY(ForgetGoneFiles(scan));
  TRY(LearnFiles(scan));
  std::unordered_map<uint32_t, std::vector<std::pair<size_t, RowPlace>>> found;
  TRY(places_.Find(keys, [&](size_t key, const RowPlace& place) {
    if (numbers_.contains(place.file)) found[place.file].emplace_back(key, place);
  }));
  if (found.empty()) return {};
  return ForEachTask(scan, [&](const ScanTask& task) -> Status {
    const auto in_file = found.find(files_.at(IdentityOfFile(task.file)).number);
    if (in_file == found.end()) return {};
    const Positions deleted = TRY(task.deletes.LoadPositions(task.file.path, scan));
    // A row that an equality delete has removed can be removed again, but must not pass its id on.
    for (const auto& [key, place] : in_file->second) {
      if (!deleted.Contains(place.position))
        visit(key, task.file.path, place.position, task.deletes.equalities.empty() ? place.row_id : -1);
    }
    return {};
  });
}

Status KeyIndex::LearnFiles(const ScanSpec& scan) {
  constexpr size_t kFilesAtOnce = 256;
  std::vector<ScanTask> unknown;
  TRY(ForEachTask(scan, [&](ScanTask task) {
    if (!files_.contains(IdentityOfFile(task.file))) unknown.push_back(std::move(task));
    return unknown.size() < kFilesAtOnce ? Status() : Learn(scan, std::exchange(unknown, {}));
  }));
  return unknown.empty() ? Status() : Learn(scan, std::move(unknown));
}

// Deleted rows are indexed too, since a rollback may bring them back.
Status KeyIndex::Learn(ScanSpec scan, std::vector<ScanTask> tasks) {
  std::map<std::string, uint32_t, std::less<>> numbers;
  std::unordered_map<uint64_t, KnownFile> learnt;
  for (ScanTask& task : tasks) {
    if (task.file.record_count > UINT32_MAX)
      return Unsupported("{} has too many rows to index", task.file.path);
    task.deletes = {};
    task.all_match = true;
    const uint32_t number = numbers.try_emplace(task.file.path, next_number_++).first->second;
    numbers_.insert(number);
    learnt[IdentityOfFile(task.file)] = {number, task.file.record_count};
  }
  scan.filter = {};
  scan.columns = key_.columns();
  scan.columns.push_back(LineageColumns()[0]);
  scan.columns.append_range(AddressColumns());
  BatchStream rows = TRY(ReadRows(std::move(scan), {std::move(tasks)}));
  while (const BatchPtr batch = TRY(rows())) {
    if (batch->num_rows() == 0) continue;
    const auto hidden = std::span(batch->columns()).last(3);
    const auto& ids = static_cast<const arrow::Int64Array&>(*hidden[0]);
    const uint32_t file = numbers.find(static_cast<const arrow::StringArray&>(*hidden[1]).GetView(0))->second;
    const auto& positions = static_cast<const arrow::Int64Array&>(*hidden[2]);
    const std::vector<KeyHash> keys = TRY(HashKeys(key_, *batch));
    for (int64_t row = 0; row < batch->num_rows(); ++row)
      TRY(places_.Add({keys[row], file, static_cast<uint32_t>(positions.Value(row)),
                       ids.IsValid(row) ? ids.Value(row) : -1}));
  }
  // Only now, so that a file that was read in part is read again, under another number.
  files_.merge(learnt);
  return {};
}

// It takes a plan of the whole table, so it waits until the files known have doubled.
Status KeyIndex::ForgetGoneFiles(ScanSpec scan) {
  constexpr size_t kFewFiles = 64;
  if (files_.size() < (2 * files_after_forgetting_) + kFewFiles) return {};
  scan.filter = {};
  std::unordered_map<uint64_t, KnownFile> live;
  TRY(ForEachTask(scan, [&](const ScanTask& task) {
    if (const auto known = files_.find(IdentityOfFile(task.file)); known != files_.end()) live.insert(*known);
    return Status();
  }));
  files_ = std::move(live);
  files_after_forgetting_ = files_.size();
  numbers_.clear();
  int64_t rows = 0;
  for (const auto& [identity, file] : files_) {
    numbers_.insert(file.number);
    rows += file.rows;
  }
  return places_.size() > 2 * rows ? places_.Sweep() : Status();
}

}  // namespace bergy
