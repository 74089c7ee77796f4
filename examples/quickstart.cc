// Creates a table, appends Arrow rows twice, reads some back, and undoes the second append.
// Usage: quickstart WAREHOUSE
#include <arrow/json/from_string.h>
#include <arrow/record_batch.h>
#include <bergy/bergy.h>

#include <cstdlib>
#include <iostream>

namespace {

template <typename T>
T OrExit(bergy::Result<T> result) {
  if (!result) {
    std::cerr << result.error().message << '\n';
    std::exit(1);
  }
  return *std::move(result);
}

bergy::Table Append(const bergy::Table& table, const char* json) {
  const auto row = arrow::struct_({arrow::field("id", arrow::int64()), arrow::field("city", arrow::utf8())});
  const auto batch = arrow::RecordBatch::FromStructArray(*arrow::json::ArrayFromJSONString(row, json));
  const auto rows = arrow::RecordBatchReader::Make({*batch});

  bergy::Transaction transaction = OrExit(table.NewTransaction());
  OrExit(transaction.Append(**rows));
  return OrExit(transaction.Commit());
}

int64_t CountRows(const bergy::Table& table, const bergy::ScanOptions& options) {
  const std::shared_ptr<arrow::RecordBatchReader> rows = OrExit(table.Scan(options));
  int64_t count = 0;
  for (const auto& batch : *rows) {
    if (!batch.ok()) OrExit(bergy::Status(std::unexpected(bergy::ErrorFromArrow(batch.status()))));
    count += (*batch)->num_rows();
  }
  return count;
}

}  // namespace

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
  const bergy::Warehouse warehouse = OrExit(bergy::Warehouse::Open({.warehouse = argc > 1 ? argv[1] : ""}));
  const bergy::Schema schema{.fields = {{.name = "id", .type = {bergy::TypeId::kLong}, .required = true},
                                        {.name = "city", .type = {bergy::TypeId::kString}}}};
  const bergy::Table empty =
      OrExit(warehouse.CreateTable("db.visits", {.schema = schema, .partition_by = "city"}));

  const bergy::Table first = Append(empty, R"([[1, "Oslo"], [2, "Lima"]])");
  const bergy::Table second = Append(first, R"([[3, "Oslo"]])");
  std::cout << "in Oslo: " << CountRows(second, {.columns = {"id"}, .filter = "city = 'Oslo'"}) << '\n';

  bergy::Transaction undo = OrExit(second.NewTransaction());
  OrExit(undo.RollbackTo(std::to_string(first.CurrentSnapshot()->id)));
  std::cout << "after the rollback: " << CountRows(OrExit(undo.Commit()), {}) << '\n';
}
