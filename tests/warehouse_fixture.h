// A warehouse of its own for a test, with SQL over it.
#pragma once

#include <arrow/record_batch.h>

#include <algorithm>

#include "awkward_values.h"
#include "bergy/bergy.h"

namespace bergy {

// The rows as lines of JSON.
inline std::vector<std::string> LinesOf(arrow::RecordBatchReader& rows) {
  std::string text;
  Must(WriteText(rows, TextFormat::kJsonLines, [&](std::string_view piece) {
    text += piece;
    return Status();
  }));
  std::vector<std::string> lines = Split(text, '\n');
  lines.pop_back();
  return lines;
}

inline std::vector<std::string> Sorted(std::vector<std::string> lines) {
  std::ranges::sort(lines);
  return lines;
}

class WarehouseTest : public testing::Test {
 protected:
  std::vector<std::string> Sql(const std::string& statement) {
    const SqlResult result = Must(At(statement, session_.Execute(statement)));
    return result.rows ? LinesOf(*result.rows) : std::vector<std::string>();
  }

  // Many small commits, so that there are files and manifests to skip. Each row has its own id.
  void CreateAwkwardTable(const std::string& name, Dice& dice) {
    std::vector<std::string> columns = {"id INT"};
    for (const AwkwardColumn& column : AwkwardColumns()) columns.push_back(column.name + " " + column.type);
    const int first = dice.Below(AwkwardColumns().size());
    const std::string outer = dice.OneOf(AwkwardColumns()[first].transforms);
    const std::string inner =
        dice.OneOf(AwkwardColumns()[(first + 1 + dice.Below(3)) % AwkwardColumns().size()].transforms);
    Sql(std::format(
        "CREATE TABLE {} ({}) PARTITIONED BY ({}{}) TBLPROPERTIES ('write.parquet.row-group-limit' = '2', "
        "'write.parquet.bloom-filter-max-bytes' = '1024', 'write.parquet.bloom-filter-enabled.column.s' = "
        "'true', "
        "'write.parquet.bloom-filter-enabled.column.m' = 'true', "
        "'write.parquet.bloom-filter-enabled.column.l' = 'true')",
        name, Join(columns, ", "), outer, dice.Below(2) == 0 ? ", " + inner : ""));
    for (int id = 0; id < 40;) {
      std::vector<std::string> rows;
      for (int left = 1 + dice.Below(15); left > 0; --left) {
        std::vector<std::string> cells = {std::to_string(id++)};
        for (const AwkwardColumn& column : AwkwardColumns())
          cells.push_back(dice.Below(6) == 0 ? "NULL" : Quote(dice.OneOf(column.values), '\''));
        rows.push_back("(" + Join(cells, ", ") + ")");
      }
      Sql(std::format("INSERT INTO {} VALUES {}", name, Join(rows, ", ")));
    }
  }

  TemporaryFolder folder_;
  Warehouse warehouse_ =
      Must(Warehouse::Open({.warehouse = folder_.path(), .properties = {{"fsync", "false"}}}));
  SqlSession session_{warehouse_};
};

}  // namespace bergy
