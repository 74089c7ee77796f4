#include "columns/gather.h"

#include <arrow/buffer.h>
#include <arrow/util/bit_util.h>

#include <cstring>

namespace bergy {
namespace {

template <typename IsSet>
BufferPtr MakeBits(std::span<const RowRef> rows, const IsSet& is_set) {
  BufferPtr bits = Allocate(arrow::bit_util::BytesForBits(std::ssize(rows)));
  uint8_t* out = bits->mutable_data();
  std::memset(out, 0, bits->size());
  for (size_t i = 0; i < rows.size(); ++i)
    out[i / 8] |= static_cast<uint8_t>((is_set(rows[i]) ? 1U : 0U) << (i % 8));
  return bits;
}

bool HasOffsets(arrow::Type::type id) {
  return arrow::is_binary_like(id) || id == arrow::Type::LIST || id == arrow::Type::MAP;
}

}  // namespace

ArrayGatherer::ArrayGatherer(std::vector<ArrayPtr> chunks) : chunks_(std::move(chunks)) {
  const arrow::DataType& type = *chunks_[0]->type();
  const int64_t width = HasOffsets(type.id()) ? 4 : std::max(type.byte_width(), 0);
  std::vector<std::vector<ArrayPtr>> children(type.num_fields());
  for (const ArrayPtr& chunk : chunks_) {
    const arrow::ArrayData& data = *chunk->data();
    has_nulls_ |= chunk->null_count() > 0;
    pointers_.push_back({data.buffers.size() > 1 ? data.GetValues<uint8_t>(1, data.offset * width) : nullptr,
                         data.buffers.size() > 2 ? data.GetValues<uint8_t>(2, 0) : nullptr});
    for (int i = 0; i < type.num_fields(); ++i) {
      const bool is_struct = type.id() == arrow::Type::STRUCT;
      children[i].push_back(is_struct ? static_cast<const arrow::StructArray&>(*chunk).field(i)
                                      : arrow::MakeArray(data.child_data[i]));
    }
  }
  for (std::vector<ArrayPtr>& child : children) children_.emplace_back(std::move(child));
}

BufferPtr ArrayGatherer::GatherValidity(std::span<const RowRef> rows) const {
  if (!has_nulls_) return nullptr;
  return MakeBits(rows, [&](RowRef row) { return chunks_[row.chunk]->IsValid(row.row); });
}

BufferPtr ArrayGatherer::GatherFixed(std::span<const RowRef> rows) const {
  if (chunks_[0]->type_id() == arrow::Type::BOOL) {
    return MakeBits(rows, [&](RowRef row) {
      return static_cast<const arrow::BooleanArray&>(*chunks_[row.chunk]).Value(row.row);
    });
  }
  const size_t width = chunks_[0]->type()->byte_width();
  BufferPtr values = Allocate(static_cast<int64_t>(rows.size() * width));
  const auto copy = [&, pointers = pointers_.data()](auto size) {
    uint8_t* out = values->mutable_data();
    for (const RowRef row : rows) {
      std::memcpy(out, pointers[row.chunk].values + (row.row * size), size);
      out += size;
    }
  };
  // A size known when compiling turns the copy into one move.
  switch (width) {
    case 4: copy(std::integral_constant<size_t, 4>()); break;
    case 8: copy(std::integral_constant<size_t, 8>()); break;
    case 16: copy(std::integral_constant<size_t, 16>()); break;
    default: copy(width);
  }
  return values;
}

Result<BufferPtr> ArrayGatherer::GatherOffsets(std::span<const RowRef> rows) const {
  BufferPtr offsets = Allocate((std::ssize(rows) + 1) * 4);
  auto* out = offsets->mutable_data_as<int32_t>();
  int64_t total = 0;
  *out = 0;
  for (const RowRef row : rows) {
    total += OffsetsAt(row)[1] - OffsetsAt(row)[0];
    *++out = static_cast<int32_t>(total);
  }
  if (total > INT32_MAX) return Unsupported("{} values of one column together exceed 2 GB", rows.size());
  return offsets;
}

BufferPtr ArrayGatherer::GatherBytes(std::span<const RowRef> rows, const int32_t* offsets) const {
  BufferPtr bytes = Allocate(offsets[rows.size()]);
  uint8_t* out = bytes->mutable_data();
  for (size_t i = 0, end = 0; i < rows.size(); i = end) {
    // Rows may be scattered, and a copy of unknown length keeps the processor from running ahead itself.
    const RowRef later = rows[std::min(i + 16, rows.size() - 1)];
    __builtin_prefetch(pointers_[later.chunk].bytes + *OffsetsAt(later));
    ++end;
    while (end < rows.size() && rows[end].row == rows[end - 1].row + 1 && rows[end].chunk == rows[i].chunk)
      ++end;
    const int32_t length = offsets[end] - offsets[i];
    if (length > 0)
      std::memcpy(out + offsets[i], pointers_[rows[i].chunk].bytes + *OffsetsAt(rows[i]), length);
  }
  return bytes;
}

Result<ArrayPtr> ArrayGatherer::Gather(std::span<const RowRef> rows) const {
  const std::shared_ptr<arrow::DataType>& type = chunks_[0]->type();
  if (type->id() == arrow::Type::NA) return std::make_shared<arrow::NullArray>(std::ssize(rows));
  const auto data = arrow::ArrayData::Make(type, std::ssize(rows), {GatherValidity(rows)});
  data->dictionary = chunks_[0]->data()->dictionary;
  if (type->id() == arrow::Type::STRUCT) {
    for (const ArrayGatherer& child : children_) data->child_data.push_back(TRY(child.Gather(rows))->data());
  } else {
    data->buffers.push_back(HasOffsets(type->id()) ? TRY(GatherOffsets(rows)) : GatherFixed(rows));
  }
  if (arrow::is_binary_like(type->id())) {
    data->buffers.push_back(GatherBytes(rows, data->GetValues<int32_t>(1)));
  } else if (HasOffsets(type->id())) {
    std::vector<RowRef> elements;
    for (const RowRef row : rows) {
      for (int32_t i = OffsetsAt(row)[0]; i < OffsetsAt(row)[1]; ++i)
        elements.push_back({row.chunk, static_cast<uint32_t>(i)});
    }
    data->child_data.push_back(TRY(children_[0].Gather(elements))->data());
  }
  return arrow::MakeArray(data);
}

BatchGatherer::BatchGatherer(std::span<const BatchPtr> batches) : schema_(batches[0]->schema()) {
  for (int column = 0; column < schema_->num_fields(); ++column) {
    std::vector<ArrayPtr> chunks;
    for (const BatchPtr& batch : batches) chunks.push_back(batch->column(column));
    columns_.emplace_back(std::move(chunks));
  }
}

Result<BatchPtr> BatchGatherer::Gather(std::span<const RowRef> rows) const {
  std::vector<ArrayPtr> columns;
  for (const ArrayGatherer& column : columns_) columns.push_back(TRY(column.Gather(rows)));
  return arrow::RecordBatch::Make(schema_, std::ssize(rows), std::move(columns));
}

}  // namespace bergy
