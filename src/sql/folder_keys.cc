#include "sql/folder_keys.h"

#include <algorithm>
#include <ranges>

#include "base/text.h"

namespace bergy {
namespace {

bool IsFolderKey(const std::string& file, const std::string& column) {
  return ("/" + Lower(file.substr(0, file.rfind('/') + 1))).contains("/" + Lower(column) + "=");
}

// A select item for a folder's key, as DuckDB would give it.
std::string FolderColumn(const std::string& key, const std::string& type) {
  const std::string text =
      std::format("split_part(split_part('/' || bergy_file, {}, 2), '/', 1)", Quote("/" + key + "=", '\''));
  return std::format(
      "CASE WHEN upper({0}) NOT IN ('NULL', '__HIVE_DEFAULT_PARTITION__'{1}) "
      "THEN CAST(url_decode({0}) AS {2}) END AS {3}",
      text, type == "VARCHAR" ? "" : ", ''", type, Quote(key, '"'));
}

}  // namespace

void WarnIfFolderHides(Session& session, const std::string& path, const std::string& file,
                       const std::string& column, std::string_view reader) {
  if (!IsFolderKey(file, column)) return;
  WarnOnce(session, std::format("{}: column {} takes its value from a folder's name, not from the file; use "
                                "{}({}, hive_partitioning = false)",
                                path, column, reader, Quote(path, '\'')));
}

Result<std::string> ParquetReadKeepingColumns(Session& session, const std::string& path,
                                              const std::string& first) {
  if (!first.contains('=')) return "";
  const std::string name = Quote(path, '\'');
  const auto columns = [&](std::string_view options) {
    return RowsAsJson(session, std::format("DESCRIBE FROM read_parquet({}{})", name, options));
  };
  const auto is_key = [&](const Json& column) { return IsFolderKey(first, column["column_name"].text); };
  const std::vector<Json> stored = TRY(columns(", hive_partitioning = false"));
  // The first file decides the columns, so one that only later files have cannot be read.
  const std::vector<Json> in_any = TRY(columns(", hive_partitioning = false, union_by_name = true"));
  for (const Json& column : in_any | std::views::drop(stored.size()))
    WarnIfFolderHides(session, path, first, column["column_name"].text, "read_parquet");
  if (std::ranges::none_of(stored, is_key)) return "";
  const std::vector<Json> with_keys = TRY(columns(""));
  std::vector<std::string> added;
  for (const Json& column : with_keys | std::views::drop(stored.size()))
    added.push_back(FolderColumn(column["column_name"].text, column["column_type"].text));
  if (added.empty()) return std::format("read_parquet({}, hive_partitioning = false)", name);
  // A subquery would not have these hidden columns.
  if (session.words.contains("filename") || session.words.contains("file_index") ||
      session.words.contains("file_row_number")) {
    for (const Json& column : stored)
      WarnIfFolderHides(session, path, first, column["column_name"].text, "read_parquet");
    return "";
  }
  return std::format(
      "(SELECT * EXCLUDE (bergy_file), {} FROM read_parquet({}, hive_partitioning = false, "
      "filename = 'bergy_file'))",
      Join(added, ", "), name);
}

}  // namespace bergy
