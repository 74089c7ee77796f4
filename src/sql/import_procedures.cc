// The procedures that take over existing files and tables.
#include "metadata/metadata_json.h"
#include "sql/procedures.h"
#include "sql/writing.h"

namespace bergy {
namespace {

Outcome AddFiles(Session& session, const std::string& name, const Arguments& arguments) {
  std::string path = TRY(TextArgument(session, arguments, "source_table"));
  AddFilesOptions options;
  // Spark's spelling is `parquet`.`/some/folder`.
  if (const auto parts = ParseDottedName(path); parts && parts->size() == 2 && path.ends_with('`')) {
    options.format = parts->front();
    path = parts->back();
  }
  options.partition_filter = TRY(MapArgument(session, arguments, "partition_filter"));
  options.refuse_duplicates =
      TRY(ArgumentAs(session, arguments, "check_duplicate_files", {TypeId::kBoolean})).value != Value(false);

  const Table table = TRY(TableForStatement(session, name));
  AddedFiles added;
  const SqlResult result = TRY(Write(
      session, {.table = table}, WriteKind::kAppend, [&](Transaction& transaction) -> Result<std::string> {
        added = TRY(transaction.AddFiles(path, options));
        return added.files == 0 ? ""
                                : std::format("added {} with {} to {}", Counted(added.files, "file"),
                                              Counted(added.rows, "row"), table.name());
      }));
  return OneRow({{"added_files_count", added.files}, {"changed_partition_count", added.partitions}},
                result.committed);
}

Outcome RegisterTable(Session& session, const std::string& name, const Arguments& arguments) {
  if (session.open) return Unsupported("it cannot be part of a transaction");
  const Table table =
      TRY(session.warehouse.RegisterTable(name, TRY(TextArgument(session, arguments, "metadata_file"))));
  const Snapshot* head = table.state().loaded.metadata->Head();
  const auto total = [&](std::string_view key) {
    return head != nullptr ? SummaryCount(*head, key) : std::nullopt;
  };
  return OneRow({{"current_snapshot_id", head != nullptr ? head->id : Datum()},
                 {"total_records_count", total("total-records")},
                 {"total_data_files_count", total("total-data-files")}},
                "registered table " + table.name());
}

}  // namespace

std::vector<Procedure> ImportProcedures() {
  // Spark's parallelism is accepted, and --threads decides.
  return {
      {"add_files", {"source_table", "partition_filter", "check_duplicate_files", "parallelism"}, AddFiles},
      {"register_table", {"metadata_file"}, RegisterTable}};
}

}  // namespace bergy
