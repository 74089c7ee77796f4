#include "ingest/decode.h"

#include <algorithm>

#include "base/text.h"
#include "columns/key_columns.h"
#include "ingest/keyed_changes.h"
#include "load/target.h"
#include "table/row_operations.h"

namespace bergy {
namespace {

struct DecodedPiece {
  std::vector<Changes> changes;
  std::vector<BadRecord> bad;
};

Status CheckRows(const arrow::RecordBatch& rows, const RowShape& shape) {
  if (shape.fields.empty() && rows.num_rows() > 0)
    return Invalid("it has no field, and there is no table yet to put it in");
  // Records without a key would all replace each other.
  const std::vector<ArrayPtr> columns = KeyOfRows(rows, shape.fields, shape.key)->columns();
  if (columns.empty() || columns[0]->null_count() == 0) return {};
  for (int64_t row = 0; row < rows.num_rows(); ++row) {
    if (std::ranges::all_of(columns, [&](const ArrayPtr& column) { return column->IsNull(row); }))
      return Invalid("its key ({}) is null", Join(FieldNames(shape.key), ", "));
  }
  return {};
}

// Records are decoded many at once, and a bad one is found by halving.
Status DecodeRange(const RecordsPtr& records, RecordRange range, const RowShape& shape, bool goes_on,
                   DecodedPiece& out) {
  if (range.size() == 0 || (!goes_on && !out.bad.empty())) return {};
  Result<Changes> changes = records->Decode(range, shape);
  const Status outcome = changes ? CheckRows(*changes->rows, shape) : Failure(changes.error());
  if (outcome) out.changes.push_back(*std::move(changes));
  if (!FailedWith(outcome, ErrorKind::kInvalid)) return outcome;
  if (range.size() == 1) {
    out.bad.push_back({records, range.begin, outcome.error().message});
    return {};
  }
  const int64_t middle = range.begin + (range.size() / 2);
  TRY(DecodeRange(records, {range.begin, middle}, shape, goes_on, out));
  return DecodeRange(records, {middle, range.end}, shape, goes_on, out);
}

Result<Decoded> DecodeAs(const Batch& batch, RowShape shape, bool goes_on, const Context& context) {
  const std::deque<Piece>& pieces = batch.pieces();
  std::vector<DecodedPiece> results(pieces.size());
  TRY(ParallelFor(pieces.size(), context.threads, [&](size_t i) -> Status {
    TRY(context.CheckCancelled());
    return DecodeRange(pieces[i].records, pieces[i].range, shape, goes_on, results[i]);
  }));
  Decoded decoded{.shape = std::move(shape)};
  int64_t records = 0;
  for (size_t i = 0; i < pieces.size() && !decoded.stopper; ++i) {
    decoded.changes.append_range(std::move(results[i].changes));
    if (goes_on) decoded.rejected.append_range(results[i].bad);
    if (!goes_on && !results[i].bad.empty()) decoded.stopper = results[i].bad[0];
    records += (decoded.stopper ? decoded.stopper->record : pieces[i].range.end) - pieces[i].range.begin;
  }
  decoded.batch = batch.First(records);
  return decoded;
}

// A short record becomes a wide row if the table has many columns.
Batch AsManyAsFit(const Batch& batch, const RowShape& shape, int64_t most_memory) {
  constexpr int64_t kBytesToFindKey = 120;
  int64_t row_bytes = shape.key.empty() ? 1 : kBytesToFindKey;
  for (const FieldPath& path : AllFields(shape.fields))
    row_bytes += path.repeated ? 0 : std::max(path.field->type.length, 8);
  return batch.First(std::max<int64_t>(most_memory / row_bytes, 1));
}

Result<Schema> NeededColumns(const Batch& batch, const Schema& existing, int format_version,
                             const IngestOptions& options, const Context& context,
                             std::span<const BadRecord> left_out = {}) {
  SeenColumns seen;
  std::map<const Records*, std::vector<int64_t>> gaps;
  for (const BadRecord& bad : left_out) gaps[bad.records.get()].push_back(bad.record);
  TRY(seen.SeeParts(batch.pieces().size(), context.threads, [&](size_t i, SeenColumns& part) -> Status {
    const Piece& piece = batch.pieces()[i];
    std::vector<int64_t> ends =
        gaps.contains(piece.records.get()) ? gaps.at(piece.records.get()) : std::vector<int64_t>();
    ends.push_back(piece.range.end);
    for (int64_t begin = piece.range.begin; const int64_t end : ends) {
      if (end > begin) TRY(piece.records->See({begin, end}, options.debezium, part));
      begin = end + 1;
    }
    return {};
  }));
  if (seen.empty()) return Schema();
  const auto valueless =
      options.load.evolve ? SeenColumns::Valueless::kLeftOut : SeenColumns::Valueless::kAsText;
  return seen.Needed(existing, format_version, valueless, options.load, context);
}

}  // namespace

Result<RowShape> ShapeOf(const Schema& schema, const IngestOptions& options) {
  RowShape shape{schema.fields, {}, TRY(TextConversion(options.load)), options.debezium};
  if (options.load.key.empty() && !options.debezium) return shape;
  const std::vector<int> ids = TRY(KeyIdsOf(schema, options.load.key));
  TRY(KeyColumns::Make(ids, schema));
  for (const int id : ids) {
    const auto column = std::ranges::find(schema.fields, id, &Field::id);
    if (column == schema.fields.end()) return Unsupported("a stream's key cannot be within a struct");
    if (!std::ranges::contains(shape.key, *column)) shape.key.push_back(*column);
  }
  return shape;
}

Result<Schema> ColumnsOfFirstBatch(const Batch& batch, const IngestOptions& options, const Context& context) {
  return NeededColumns(batch, {}, FormatVersionOfNew(options.load), options, context);
}

Result<Decoded> Decode(const Batch& batch, const Table& table, const IngestOptions& options,
                       int64_t most_memory) {
  const Context& context = table.state().warehouse->context;
  const auto decode = [&](const std::optional<Schema>& needed, bool goes_on) -> Result<Decoded> {
    Transaction trial = TRY(table.NewTransaction());
    if (needed) TRY(trial.ChangeSchema({change::UnionByName{*needed}}));
    const RowShape shape = TRY(ShapeOf(trial.schema(), options));
    Decoded decoded = TRY(DecodeAs(AsManyAsFit(batch, shape, most_memory), shape, goes_on, context));
    decoded.needed = needed;
    return decoded;
  };
  const bool has_rejects = !options.rejects.empty();
  if (Decoded decoded = TRY(decode(std::nullopt, has_rejects && !options.load.evolve));
      !decoded.stopper || !options.load.evolve)
    return decoded;

  Decoded decoded = TRY(decode(
      TRY(NeededColumns(batch, table.schema(), table.format_version(), options, context)), has_rejects));
  if (decoded.rejected.empty() && !decoded.stopper) return decoded;
  // A bad record must leave no column behind.
  Context quiet = context;
  quiet.on_warning = nullptr;
  const Schema needed = TRY(
      NeededColumns(decoded.batch, table.schema(), table.format_version(), options, quiet, decoded.rejected));
  if (needed == decoded.needed) return decoded;
  Decoded fewer = TRY(decode(needed, has_rejects));
  // Its reason would now be a missing column, which is not what is wrong with it.
  if (fewer.stopper && fewer.batch.records() == decoded.batch.records()) fewer.stopper = decoded.stopper;
  if (std::ranges::equal(fewer.rejected, decoded.rejected, {}, &BadRecord::record, &BadRecord::record))
    fewer.rejected = decoded.rejected;
  return fewer;
}

Result<Decoded> DecodeWithoutTable(const Batch& batch, const IngestOptions& options, const Context& context) {
  RowShape shape{.is_debezium = options.debezium};
  for (const std::string& name : options.load.key)
    shape.key.push_back({static_cast<int>(shape.key.size()), name, {TypeId::kString}});
  shape.fields = shape.key;
  return DecodeAs(batch, std::move(shape), !options.rejects.empty(), context);
}

}  // namespace bergy
