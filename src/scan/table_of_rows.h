// The frame that the metadata tables are built on: rows of some type, and a function for each column.
#pragma once

#include "columns/cells.h"
#include "scan/metadata_table.h"

namespace bergy {

template <typename Row>
struct Column {
  Field field;
  std::function<Datum(const Row&)> get;
};

// Gives some more rows, which may be none, or nothing at the end.
template <typename Row>
using Pages = std::move_only_function<Result<std::optional<std::vector<Row>>>()>;

template <typename Row>
Pages<Row> OnePage(std::vector<Row> rows) {
  return [page = std::optional(std::move(rows))]() mutable { return std::exchange(page, std::nullopt); };
}

inline Field Named(std::string name, Type type) { return {.name = std::move(name), .type = std::move(type)}; }
inline Field Named(std::string name, TypeId type) { return Named(std::move(name), Type{type}); }

inline Datum MillisAsTimestamp(int64_t millis) {
  int64_t micros = 0;
  return __builtin_mul_overflow(millis, 1000, &micros) ? Datum() : Datum(micros);
}

// `open` returns a Result of Pages, and is called for each read.
template <typename Row, typename Open>
MetadataTable TableOfRows(std::vector<Column<Row>> columns, Open open) {
  MetadataTable table;
  for (const Column<Row>& column : columns) table.fields.push_back(column.field);
  table.read = [columns = std::move(columns),
                open = std::move(open)](const std::vector<size_t>& wanted) -> Result<BatchStream> {
    return [columns, wanted, pages = Pages<Row>(TRY(open()))]() mutable -> Result<BatchPtr> {
      const std::optional<std::vector<Row>> rows = TRY(pages());
      if (!rows) return nullptr;
      std::vector<ArrayPtr> arrays;
      for (const size_t position : wanted) {
        ColumnBuilder builder = TRY(ColumnBuilder::Make(columns[position].field.type));
        for (const Row& row : *rows) TRY(builder.Append(columns[position].get(row)));
        arrays.push_back(TRY(builder.Finish()));
      }
      return MakeBatch(std::ssize(*rows), std::move(arrays));
    };
  };
  return table;
}

// Every snapshot of the table, or only the one that the spec reads.
std::vector<const Snapshot*> SnapshotsToList(const ScanSpec& spec, bool all_snapshots);

// Of the table's metadata file and manifest lists.
MetadataTable SnapshotsTable(const ScanSpec& spec);
MetadataTable HistoryTable(const ScanSpec& spec);
MetadataTable RefsTable(const ScanSpec& spec);
MetadataTable MetadataLogTable(const ScanSpec& spec);
MetadataTable ManifestsTable(const ScanSpec& spec, bool all_snapshots);

// Of its manifests.
struct EntrySelection {
  bool all_snapshots = false;
  bool data = true;
  bool deletes = true;
};
MetadataTable EntriesTable(const ScanSpec& spec, EntrySelection selection);
MetadataTable FilesTable(const ScanSpec& spec, EntrySelection selection);
MetadataTable PartitionsTable(const ScanSpec& spec);
MetadataTable PositionDeletesTable(const ScanSpec& spec);

}  // namespace bergy
