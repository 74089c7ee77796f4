#include "tasks/files_to_read.h"
#include "table/state.h"

namespace bergy {

FilesToRead ToPlainFiles(std::span<const ScanTask> tasks, int schema_id) {
  FilesToRead files{schema_id};
  std::map<const void*, size_t> indexes;
  for (const ScanTask& task : tasks) {
    FilesToRead::Data& data = files.data.emplace_back(task.file, task.all_match, task.sequence_number);
    for (const auto& deletes : task.deletes.positions) {
      const auto [index, is_new] = indexes.try_emplace(deletes.get(), files.positions.size());
      if (is_new) files.positions.emplace_back(deletes->file(), deletes->sequence_number());
      data.positions.push_back(index->second);
    }
    for (const auto& deletes : task.deletes.equalities) {
      const auto [index, is_new] = indexes.try_emplace(deletes.get(), files.equalities.size());
      data.equalities.push_back(index->second);
      if (!is_new) continue;
      std::vector<FilesToRead::Deletes>& group = files.equalities.emplace_back();
      for (const auto& [file, sequence_number] : deletes->files()) group.emplace_back(file, sequence_number);
    }
  }
  return files;
}

Result<Table> WithSchemaOf(const FilesToRead& files, const Table& table) {
  if (MetadataIn(table).FindSchema(files.schema_id) == nullptr)
    return Invalid("the task needs schema {}, which this state of {} lacks; load the table again",
                   files.schema_id, table.name());
  TableState state = table.state();
  const auto metadata = std::make_shared<TableMetadata>(MetadataIn(table));
  metadata->current_schema_id = files.schema_id;
  state.loaded.metadata = metadata;
  return Table(std::make_shared<const TableState>(std::move(state)));
}

Status CheckSpecIsKnown(const DataFile& file, const TableMetadata& table) {
  if (table.FindSpec(file.spec_id) != nullptr) return {};
  return Conflict("{} is of partition spec {}, which this state of the table lacks; load the table again",
                  file.path, file.spec_id);
}

Result<std::vector<ScanTask>> TasksOfFiles(const FilesToRead& files, const ScanSpec& spec) {
  FileDeletes all;
  for (const auto& [file, sequence_number] : files.positions)
    all.positions.push_back(std::make_shared<const PositionDeletes>(file, sequence_number));
  const auto space = std::make_shared<KeyTableSpace>(spec.context);
  for (const std::vector<FilesToRead::Deletes>& group : files.equalities) {
    const DataFile& first = group.at(0).file;
    const std::shared_ptr<EqualityDeletes> deletes =
        TRY(At(first.path, EqualityDeletes::Make(first.equality_ids, spec, space)));
    for (const auto& [file, sequence_number] : group) {
      TRY(CheckSpecIsKnown(file, *spec.table));
      deletes->Add(file, sequence_number);
    }
    all.equalities.push_back(deletes);
  }
  std::vector<ScanTask> tasks;
  for (const FilesToRead::Data& data : files.data) {
    TRY(CheckSpecIsKnown(data.file, *spec.table));
    FileDeletes& own = tasks.emplace_back(data.file, data.all_match, data.sequence_number).deletes;
    for (const size_t index : data.positions) own.positions.push_back(all.positions.at(index));
    for (const size_t index : data.equalities) own.equalities.push_back(all.equalities.at(index));
  }
  return tasks;
}

}  // namespace bergy
