#include "table/changes.h"

#include <arrow/record_batch.h>
#include <deque>
#include <thread>
#include "base/text.h"
#include "columns/arrow_types.h"
#include "columns/cells.h"
#include "columns/key_columns.h"
#include "scan/changelog.h"
#include "table/net_changes.h"
#include "table/row_operations.h"

namespace bergy {
namespace {

// Gives a stream for each commit in turn.
class ChangeCursor {
 public:
  static Result<ChangeCursor> Open(const Table& table, const ChangesOptions& options) {
    ChangeCursor cursor(table, options);
    const TableMetadata& metadata = MetadataIn(table);
    const TimeZone zone = TRY(TimeZone::Local());
    const TableVersion to = TRY(ResolveVersion(metadata, options.to, zone));
    if (options.follow && !options.to.empty() &&
        !(metadata.refs.contains(options.to) && metadata.refs.at(options.to).is_branch))
      return Invalid("only a branch can be followed, and {} is none", options.to);
    if (!options.from.empty()) {
      // What came after an expired snapshot may still be known.
      const std::optional<int64_t> id =
          metadata.refs.contains(options.from) ? std::nullopt : ParseId(options.from);
      const Snapshot* named = id ? nullptr : TRY(ResolveVersion(metadata, options.from, zone)).snapshot;
      cursor.last_seen_ = named != nullptr ? named->id : id;
    }
    cursor.schema_ = *to.schema;
    TRY(cursor.ChooseKey());
    TRY(cursor.QueueUpTo(to.snapshot));
    return cursor;
  }

  std::vector<Field> fields() const {
    std::vector<Field> fields = schema_.fields;
    fields.insert(fields.end(), {{0, "_change_type", {TypeId::kString}},
                                 {0, "_change_ordinal", {TypeId::kInt}},
                                 {0, "_commit_snapshot_id", {TypeId::kLong}}});
    return fields;
  }

  Result<BatchStream> operator()() {
    while (options_.follow && queue_.empty()) TRY(WaitForMore());
    if (queue_.empty()) return BatchStream();
    const Snapshot& snapshot = *queue_.front();
    queue_.pop_front();
    return Mapped(TRY(RowsOf(snapshot)),
                  [id = snapshot.id, ordinal = ordinal_++](const BatchPtr& batch) -> Result<BatchPtr> {
                    std::vector<ArrayPtr> columns = batch->columns();
                    columns.push_back(TRY(RepeatValue(ordinal, {TypeId::kInt}, batch->num_rows())));
                    columns.push_back(TRY(RepeatValue(id, {TypeId::kLong}, batch->num_rows())));
                    return MakeBatch(batch->num_rows(), std::move(columns));
                  });
  }

 private:
  ChangeCursor(Table table, ChangesOptions options)
      : table_(std::move(table)), options_(std::move(options)) {}

  Status ChooseKey() {
    read_columns_ = schema_.fields;
    if (options_.key.empty()) return {};
    if (options_.carry_overs) return Invalid("updates cannot be paired while carry-overs are kept");
    const Field row_id = LineageColumns()[0];
    if (std::ranges::contains(options_.key, row_id.name)) {
      if (!HasRowLineage(table_.format_version()))
        return Invalid("rows have ids only in format 3; pair them by a key");
      read_columns_.push_back(row_id);
    }
    const Schema offered{.fields = read_columns_};
    const std::vector<int> ids = TRY(KeyIdsOf(offered, options_.key));
    TRY(KeyColumns::Make(ids, offered));
    key_ = TRY(RowKeys::OfColumns(ids, offered));
    return {};
  }

  Status QueueUpTo(const Snapshot* to) {
    if (to == nullptr && !last_seen_) return {};
    queue_.append_range(TRY(SnapshotsBetween(MetadataIn(table_), last_seen_, to)));
    last_seen_ = to->id;
    return {};
  }

  Status WaitForMore() {
    std::this_thread::sleep_for(std::chrono::milliseconds(200));
    TRY(ContextOf(table_).CheckCancelled());
    table_ = TRY(table_.Reload());
    const TableVersion head = TRY(ResolveVersion(MetadataIn(table_), options_.to, {}));
    if (head.schema->fields != schema_.fields)
      return Invalid("the table's columns have changed; start again from snapshot {}",
                     last_seen_.value_or(0));
    return QueueUpTo(head.snapshot);
  }

  Result<BatchStream> RowsOf(const Snapshot& snapshot) const {
    ScanSpec spec = WholeScan(table_, CurrentVersion(MetadataIn(table_)));
    spec.columns = read_columns_;
    ChangeTasks tasks = TRY(PlanChanges(spec, snapshot));
    const bool has_both = !tasks.deleted.empty() && !tasks.inserted.empty();
    BatchStream deleted = TRY(ReadRows(spec, {std::move(tasks.deleted)}));
    BatchStream inserted = TRY(ReadRows(spec, {std::move(tasks.inserted)}));
    const size_t width = schema_.fields.size();
    if (has_both && !options_.carry_overs)
      return NetChanges(std::move(deleted), std::move(inserted), width, key_ ? &*key_ : nullptr,
                        spec.context);
    const auto typed = [width](BatchStream rows, ChangeType type) {
      return Mapped(std::move(rows), [=](const BatchPtr& batch) {
        return WithChangeType(*SomeColumns(*batch, 0, width), std::vector(batch->num_rows(), type));
      });
    };
    return FollowedBy(
        typed(std::move(deleted), ChangeType::kDelete),
        [rest = typed(std::move(inserted), ChangeType::kInsert)]() mutable { return std::move(rest); });
  }

  Table table_;
  ChangesOptions options_;
  Schema schema_;
  std::vector<Field> read_columns_;
  std::optional<RowKeys> key_;
  std::optional<int64_t> last_seen_;
  std::deque<const Snapshot*> queue_;  // Of the table as it was loaded last.
  int ordinal_ = 0;
};

}  // namespace

Result<MetadataTable> ChangesTable(const Table& table, const ChangesOptions& options) {
  const ChangeCursor start = TRY(At(table.name(), ChangeCursor::Open(table, options)));
  return MetadataTable{start.fields(), [start](const std::vector<size_t>& wanted) {
                         return Mapped(Concatenated(start), [wanted](const BatchPtr& batch) {
                           std::vector<ArrayPtr> columns;
                           for (const size_t position : wanted) columns.push_back(batch->columns()[position]);
                           return MakeBatch(batch->num_rows(), std::move(columns));
                         });
                       }};
}

Result<ReaderPtr> Table::Changes(const ChangesOptions& options) const {
  const ChangeCursor start = TRY(At(name(), ChangeCursor::Open(*this, options)));
  return MakeReader(PlainArrowSchema(start.fields()), Concatenated(start));
}

}  // namespace bergy
