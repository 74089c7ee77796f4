// Scan tasks as plain values, with each of their delete files once.
#pragma once

#include "bergy/tasks.h"
#include "scan/scan_task.h"
#include "tasks/packing.h"

namespace bergy {

struct FilesToRead {
  struct Deletes {
    DataFile file;
    int64_t sequence_number = 0;
    auto Members(this auto& self) { return std::tie(self.file, self.sequence_number); }
  };
  struct Data {
    DataFile file;
    bool all_match = false;
    int64_t sequence_number = 0;
    std::vector<size_t> positions;   // Indexes into those below.
    std::vector<size_t> equalities;  // The same.
    auto Members(this auto& self) {
      return std::tie(self.file, self.all_match, self.sequence_number, self.positions, self.equalities);
    }
  };

  int schema_id = 0;  // That they are to be read by.
  std::vector<Data> data;
  std::vector<Deletes> positions;
  std::vector<std::vector<Deletes>> equalities;  // Each with one set of key columns.
  auto Members(this auto& self) {
    return std::tie(self.schema_id, self.data, self.positions, self.equalities);
  }
};

FilesToRead ToPlainFiles(std::span<const ScanTask> tasks, int schema_id);
// The table with the files' schema as its current one.
Result<Table> WithSchemaOf(const FilesToRead& files, const Table& table);
// The spec must be of that table.
Result<std::vector<ScanTask>> TasksOfFiles(const FilesToRead& files, const ScanSpec& spec);

// Fails if this state of the table lacks the file's partition spec.
Status CheckSpecIsKnown(const DataFile& file, const TableMetadata& table);

// With the counts of `files`, a range of DataFile.
template <typename T>
Result<Parcel> ParcelOf(const Table& table, const T& value, std::ranges::range auto&& files) {
  Parcel parcel{TRY(Encode(table, value))};
  for (const DataFile& file : files) {
    ++parcel.files;
    parcel.records += file.record_count;
    parcel.bytes += file.size;
  }
  return parcel;
}

}  // namespace bergy
