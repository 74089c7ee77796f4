// What the simulated writers do: each operation on a real table, and the same on a plain list of rows.
#pragma once

#include <arrow/record_batch.h>
#include <ranges>
#include <set>
#include "bergy/maintenance.h"
#include "columns/cells.h"
#include "support.h"
#include "table/state.h"

namespace bergy {

struct Row {
  int id = 0;
  int part = 0;
  int value = 0;
  auto operator<=>(const Row&) const = default;
  friend std::ostream& operator<<(std::ostream& out, const Row& row) {
    return out << row.id << '/' << row.part << '=' << row.value;
  }
};
using Rows = std::multiset<Row>;

inline constexpr const char* kSimulatedColumns = "id: INT NOT NULL, part: INT, value: INT";

inline ReaderPtr ReaderOf(const Rows& rows, size_t columns = 3) {
  std::vector<Datum> data;
  for (const Row& row : rows) data.push_back(Datum::Nested({row.id, row.part, row.value}));
  return Must(ReaderOfRows(std::span<const Field>(SchemaOf(kSimulatedColumns).fields).first(columns), data));
}

// Calls `visit(row, batch, position)` for each row of a stream that starts with the table's columns.
template <typename Visit>
Status ForEachRow(arrow::RecordBatchReader& reader, const Visit& visit) {
  while (const BatchPtr batch = TRY(FromArrow(reader.Next()))) {
    for (int64_t at = 0; at < batch->num_rows(); ++at) {
      const auto cell = [&](int column) {
        return static_cast<int>(std::get<int64_t>(ValueAt(*batch->column(column), at)));
      };
      visit(Row{cell(0), cell(1), cell(2)}, *batch, at);
    }
  }
  return {};
}

inline Result<Rows> RowsOf(const Table& table, const ScanOptions& options = {}) {
  Rows rows;
  TRY(ForEachRow(*TRY(table.Scan(options)), [&](const Row& row, const auto&, int64_t) { rows.insert(row); }));
  return rows;
}

struct Operation {
  std::string name;
  std::function<Status(Transaction&)> run;
  std::function<void(Rows&)> model;
};

template <typename T>
Status Done(const Result<T>& result) {
  return result.transform([](const auto&) {});
}

// Few ids and partitions, so that operations often meet. Each row's id is its own within them.
inline Rows SomeRows(Dice& dice, int most) {
  std::map<int, Row> by_id;
  for (int left = 1 + dice.Below(most); left > 0; --left) {
    const Row row{dice.Below(12), dice.Below(3), dice.Below(1000)};
    by_id[row.id] = row;
  }
  return {std::from_range, std::views::values(by_id)};
}

// Removes the rows that agree with one of `rows` in a column, then adds `added`.
inline std::function<void(Rows&)> Replacing(const Rows& rows, int Row::* column, const Rows& added) {
  return [=](Rows& all) {
    std::erase_if(all, [&](const Row& row) { return std::ranges::contains(rows, row.*column, column); });
    all.insert_range(added);
  };
}

// Adds one to the highest value of an id: what a lost update would get wrong.
inline Operation Increment(int id) {
  const auto next = [id](const Rows& all) {
    Row highest{id};
    for (const Row& row : all)
      highest.value = row.id == id ? std::max(highest.value, row.value) : highest.value;
    ++highest.value;
    return Rows{highest};
  };
  return {std::format("increment {}", id),
          [=](Transaction& t) -> Status {
            return Done(t.Upsert(*ReaderOf(next(TRY(RowsOf(TRY(t.table()))))), {"id"}));
          },
          [=](Rows& all) { Replacing(next(all), &Row::id, next(all))(all); }};
}

// Adds a row unless its id is there, as an INSERT … WHERE NOT EXISTS or a MERGE does; else adds another.
inline Operation InsertIfAbsent(const Row& row) {
  const auto chosen = [row](const Rows& all) {
    return std::ranges::contains(all, row.id, &Row::id) ? Row{100 + row.id, row.part, row.value} : row;
  };
  return {std::format("insert {} if absent", row.id),
          [=](Transaction& t) -> Status {
            const Row added = chosen(TRY(RowsOf(TRY(t.table()))));
            t.state().source_region = Filter{Op::kIn, 1, {TypeId::kInt}, {int64_t{row.id}}};
            return Done(t.Append(*ReaderOf({added})));
          },
          [=](Rows& all) { all.insert(chosen(all)); }};
}

inline Operation SomeOperation(Dice& dice) {
  const Rows rows = SomeRows(dice, 4);
  const Row one = *rows.begin();
  switch (dice.Below(11)) {
    case 0:
      return {std::format("delete id {}", one.id),
              [=](Transaction& t) { return Done(t.Delete(std::format("id = {}", one.id))); },
              Replacing({one}, &Row::id, {})};
    case 1:
      return {std::format("overwrite part {}", one.part),
              [=](Transaction& t) {
                return Done(t.Overwrite(*ReaderOf(rows), std::format("part = {}", one.part)));
              },
              Replacing({one}, &Row::part, rows)};
    case 2:
    case 3:
      return {"upsert", [=](Transaction& t) { return Done(t.Upsert(*ReaderOf(rows), {"id"})); },
              Replacing(rows, &Row::id, rows)};
    case 4:
      return {"delete keys", [=](Transaction& t) { return Done(t.DeleteKeys(*ReaderOf(rows, 1))); },
              Replacing(rows, &Row::id, {})};
    case 5: return Increment(one.id);
    case 6: return InsertIfAbsent(one);
    case 7:
      if (dice.Below(4) == 0)
        return {"overwrite all", [=](Transaction& t) { return Done(t.Overwrite(*ReaderOf(rows))); },
                [=](Rows& all) { all = rows; }};
      return {"overwrite partitions",
              [=](Transaction& t) { return Done(t.OverwritePartitions(*ReaderOf(rows))); },
              Replacing(rows, &Row::part, rows)};
    default:
      return {"append", [=](Transaction& t) { return Done(t.Append(*ReaderOf(rows))); },
              Replacing({}, &Row::id, rows)};
  }
}

// A job that must change no row.
struct Chore {
  std::string name;
  std::function<Status(const Table&)> run;
};

inline Chore SomeChore(Dice& dice, bool may_expire) {
  const Properties all = {{"rewrite-all", "true"}};
  switch (dice.Below(may_expire ? 9 : 7)) {
    case 0:
      return {"compact", [](const Table& t) {
                return Done(RewriteDataFiles(
                    t, {.options = {{"min-input-files", "2"}, {"remove-dangling-deletes", "true"}}}));
              }};
    case 1:
      return {"sort", [=](const Table& t) {
                return Done(RewriteDataFiles(t, {.sort_by = "value DESC", .options = all}));
              }};
    case 2:
      return {"compact in parts", [](const Table& t) {
                return Done(RewriteDataFiles(
                    t, {.options = {{"rewrite-all", "true"}, {"partial-progress.enabled", "true"}}}));
              }};
    case 3:
      return {"rewrite deletes",
              [=](const Table& t) { return Done(RewritePositionDeletes(t, {.options = all})); }};
    case 4: return {"convert deletes", [](const Table& t) { return Done(ConvertEqualityDeletes(t)); }};
    case 5: return {"rewrite manifests", [](const Table& t) { return Done(RewriteManifests(t)); }};
    case 6: return {"remove orphans", [](const Table& t) { return Done(RemoveOrphanFiles(t)); }};
    default:
      return {"expire", [kept = 1 + dice.Below(4)](const Table& t) {
                return Done(ExpireSnapshots(t, {.older_than_ms = INT64_MAX, .retain_last = kept}));
              }};
  }
}

}  // namespace bergy
