#include <cstdio>

#include <arrow/record_batch.h>
#include "base/text.h"
#include "base/world.h"
#include "bergy/rows.h"
#include "columns/conform.h"
#include "datafile/file_writer.h"
#include "storage/descriptor.h"
#include "storage/ledger.h"
#include "storage/location.h"

namespace bergy {
namespace {

Result<int64_t> WriteParquet(arrow::RecordBatchReader& rows, std::unique_ptr<OutputFile> output) {
  Schema schema = TRY(SchemaFromArrow(*rows.schema()));
  int last_id = 0;
  AssignFieldIds(schema.fields, last_id);
  const std::unique_ptr<FileWriter> writer = TRY(TRY(WritersFor(
      "parquet", schema.fields, {{"write.parquet.compression-codec", "zstd"}}, nullptr))(std::move(output)));
  while (const BatchPtr batch = TRY(FromArrow(rows.Next()))) {
    constexpr int64_t kMostMemory = 128 << 20;
    TRY(writer->Write(*TRY(ConformBatch(*batch, *rows.schema(), schema.fields, {})), 1));
    if (writer->memory() >= kMostMemory) TRY(writer->FreeMemory());
  }
  return TRY(writer->Close()).record_count;
}

Result<int64_t> WriteTextFile(arrow::RecordBatchReader& rows, TextFormat format, const TextOptions& options,
                              std::unique_ptr<OutputFile> output) {
  const int64_t count =
      TRY(WriteText(rows, format, [&](std::string_view text) { return output->Write(text); }, options));
  TRY(output->Close());
  return count;
}

}  // namespace

Result<int64_t> WriteFile(arrow::RecordBatchReader& rows, const std::string& path,
                          const TextOptions& options) {
  const std::string name = Lower(path);
  std::optional<TextFormat> format;
  if (name.ends_with(".csv")) format = TextFormat::kCsv;
  if (name.ends_with(".json")) format = TextFormat::kJson;
  if (name.ends_with(".jsonl") || name.ends_with(".ndjson")) format = TextFormat::kJsonLines;
  if (!format && !name.ends_with(".parquet"))
    return Invalid("{} does not end in .parquet, .csv, .json or .jsonl, so its format is unknown", path);

  const std::string target = CanonicalLocation(path);
  const std::string partial = std::format("{}.{}.partial", target, ToHex(RandomBytes(4)));
  Ledger ledger(MakeLocalStorage(/*fsync=*/false));
  std::unique_ptr<OutputFile> output = TRY(ledger.Create(partial));
  const int64_t count = TRY(format ? WriteTextFile(rows, *format, options, std::move(output))
                                   : WriteParquet(rows, std::move(output)));
  if (std::rename(partial.c_str(), target.c_str()) != 0) return SystemFailure("replace", path);
  ledger.Keep();
  return count;
}

}  // namespace bergy
