#include "datafile/file_reader.h"

#include <arrow/type.h>
#include <ranges>
#include "base/compression.h"
#include "base/text.h"
#include "columns/arrow_types.h"
#include "datafile/avro_reader.h"
#include "datafile/block_checksums.h"
#include "datafile/orc_reader.h"
#include "datafile/parquet_file.h"
#include "datafile/puffin.h"

namespace bergy {

bool FileReader::has_field_ids() const {
  return std::ranges::any_of(schema_->fields(), [](const auto& field) { return FieldIdOf(*field) >= 0; });
}

Status FileReader::Identify(const NameMapping& mapping, std::span<const Field> /*fields*/) {
  if (!mapping.empty()) schema_ = arrow::schema(WithMappedIds(schema_->fields(), mapping));
  return {};
}

Status FileReader::ExpectRows(int64_t rows) {
  expected_rows_ = rows;
  const std::optional<int64_t> found = RowCount();
  return found ? CheckRowCount(*found) : Status();
}

std::optional<int64_t> FileReader::RowCount() const {
  if (row_groups_.empty()) return 0;
  const RowGroup& last = row_groups_.back();
  return last.rows.transform([&](int64_t rows) { return last.first_row + rows; });
}

std::vector<int> FileReader::AllColumns() const {
  return std::ranges::to<std::vector>(std::views::iota(0, schema_->num_fields()));
}

Status FileReader::CheckRowCount(int64_t rows) const {
  return rows >= expected_rows_
             ? Status()
             : Corrupt("it has {}, but its manifest promises {}; is it cut short, or damaged?",
                       Counted(rows, "row"), expected_rows_);
}

Result<std::shared_ptr<FileReader>> OpenFileReader(std::shared_ptr<InputFile> input, std::string_view format,
                                                   const std::optional<FileSeal>& seal,
                                                   int64_t memory_limit) {
  if (EqualsIgnoreCase(format, "parquet")) return ParquetFile::Open(std::move(input), seal, memory_limit);
  if (EqualsIgnoreCase(format, "orc")) return OpenOrcReader(std::move(input), seal, memory_limit);
  if (EqualsIgnoreCase(format, "avro")) return OpenAvroReader(std::move(input), seal, memory_limit);
  return Unsupported("the file format {} is not supported", Excerpt(format));
}

Result<std::string> FormatOfFile(const InputFile& input) {
  const std::string magic = TRY(ReadRange(input, 0, std::min<int64_t>(input.size(), 4)));
  if (magic == kParquetMagic) return "PARQUET";
  if (magic.starts_with("ORC")) return "ORC";
  if (magic == "Obj\x01") return "AVRO";
  if (magic == kEncryptedParquetMagic || magic == kEncryptedMagic)
    return Unsupported("the file is encrypted, which is not supported");
  return Invalid("it is not a Parquet, ORC or Avro file");
}

Result<uint64_t> ChecksumOfFooter(const InputFile& input, const DataFile& file) {
  if (IsDeletionVector(file)) return Checksum(TRY(ReadVectorBytes(input, file)));
  return EqualsIgnoreCase(file.format, "parquet") ? ChecksumOfParquetFooter(input) : 0;
}

}  // namespace bergy
