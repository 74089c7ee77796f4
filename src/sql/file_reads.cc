#include "sql/file_reads.h"

#include <algorithm>
#include <fstream>
#include <ranges>
#include <set>

#include "base/json.h"
#include "base/limits.h"
#include "base/text.h"
#include "load/byte_stream.h"
#include "schema/number_text.h"
#include "sql/folder_keys.h"

namespace bergy {
namespace {

// Finds, among the texts of `cells`, one of each kind that a typed column does not hold exactly. A double
// holds a number if it prints as that number, at its shortest or to as many digits.
constexpr std::string_view kDoubtfulValues = R"sql(
  long AS (SELECT *, TRY_CAST(text AS DOUBLE) AS number FROM cells WHERE length(text) > 15),
  printed AS (
    SELECT *, list_transform([text, CAST(number AS VARCHAR)],
                             lambda t: trim(regexp_replace(t, '[eE].*|\D', '', 'g'), '0')) AS digits
    FROM long WHERE text != CAST(number AS VARCHAR)),
  dates AS (
    SELECT *, regexp_extract(text, '^\s*(\d\d?)[-/. ](\d\d?)[-/. ](\d+)', ['a', 'b', 'c']) AS parts
    FROM cells WHERE regexp_matches(text, '^\s*\d\d?[-/. ]\d\d?[-/. ]\d'))
  SELECT 'number' AS kind, place, min(text) AS text FROM printed
  WHERE length(digits[1]) > 15 AND digits[1] != digits[2] AND digits[1] != trim(regexp_replace(
    printf('%.' || least(length(digits[1]) - 1, 99) || 'e', number), 'e.*|\D', '', 'g'), '0')
  GROUP BY place
  UNION ALL
  SELECT 'time', place, min(text) FROM long WHERE regexp_matches(text, ':\d\d\.\d{6}0*[1-9]') GROUP BY place
  UNION ALL
  SELECT 'date', place, min(text) FROM dates GROUP BY place
  HAVING max(length(parts.c)) < 4 OR max(greatest(CAST(parts.a AS INT), CAST(parts.b AS INT))) <= 12
  ORDER BY ALL)sql";

// The same kinds of value, within JSON text.
constexpr std::string_view kDoubtfulInJson = R"('[0-9.]{16,}(?:[eE][-+]?\d+)?|\d\d:\d\d:\d\d\.\d{7,}|)"
                                             R"(\b\d\d?-\d\d?-\d{2,4}\b')";

bool HasEnding(std::string_view path, std::initializer_list<std::string_view> endings) {
  std::string name = Lower(path);
  if (name.ends_with(".gz") || name.ends_with(".zst")) name.resize(name.rfind('.'));
  return std::ranges::any_of(endings, [&](std::string_view ending) {
    return name.ends_with(ending) || name.contains(std::string(ending) + "?");
  });
}

// A file's name as a string that matches only itself, since every reader takes a glob.
std::string ExactName(std::string_view file) {
  std::string pattern;
  for (const char c : file)
    pattern += c == '*' || c == '?' || c == '[' ? std::string{'[', c, ']'} : std::string{c};
  return Quote(pattern, '\'');
}

// DuckDB's default takes 32 MB a file, whatever the limit. A buffer must hold the longest line, of 2 MB.
int64_t CsvBufferBytes(const Session& session) {
  return std::clamp<int64_t>(session.warehouse.state().context.WorkingMemory() / 48, 2 << 20, 32'000'000);
}

// DuckDB recurses into JSON without a bound. With `by_line`, what a line leaves open ends with it.
Status CheckJsonDepth(const Session& session, const std::string& file, bool by_line = false) {
  std::ifstream input(file, std::ios::binary);
  const Inflated text = TRY(Inflate([&]() -> Result<std::string> {
    TRY(session.warehouse.state().context.CheckCancelled());
    std::string chunk(kChunkBytes, '\0');
    chunk.resize(input.read(chunk.data(), kChunkBytes).gcount());
    return chunk;
  }));
  int depth = 0;
  bool in_string = false;
  bool is_escaped = false;
  for (std::string chunk = TRY(text.bytes()); !chunk.empty();) {
    for (const char c : chunk) {
      if (by_line && c == '\n') {
        depth = 0;
        in_string = false;
      }
      if (std::exchange(is_escaped, false)) continue;
      is_escaped = in_string && c == '\\';
      if (c == '"') in_string = !in_string;
      if (in_string) continue;
      if (c == '[' || c == '{') ++depth;
      if ((c == ']' || c == '}') && depth > 0) --depth;
      if (depth > kMaxJsonDepth) return Unsupported("it nests deeper than {} levels", kMaxJsonDepth);
    }
    chunk = TRY(text.bytes());
  }
  return {};
}

// `cells` is a query for the columns place and text. `reader` is the function that takes options.
Status WarnOfDoubtfulValues(Session& session, const std::string& path, std::string_view reader,
                            const std::string& cells, const std::string& date_format = "") {
  const std::string query = std::format("WITH cells AS NOT MATERIALIZED ({}), {}", cells, kDoubtfulValues);
  for (const Json& found : TRY(RowsAsJson(session, query))) {
    const std::string& kind = found["kind"].text;
    std::string fault = kind == "number" ? "is rounded to a double" : "is cut to microseconds";
    if (kind == "date")
      fault = "is a date whose order is a guess" + (date_format.empty() ? "" : ", " + date_format);
    WarnOnce(session,
             std::format("{}{}: {} {}; use bergy load, or {}({}, {} = ...)", path, found["place"].text,
                         Excerpt(found["text"].text), fault, reader, Quote(path, '\''),
                         kind == "date" ? "dateformat" : (reader == "read_csv" ? "types" : "columns")));
  }
  return {};
}

// `cells` is as above, of columns that are taken for booleans or numbers.
Status WarnOfCodes(Session& session, const std::string& path, const std::string& cells) {
  const std::string query =
      std::format(R"(SELECT place, min(text) AS text FROM ({}) WHERE regexp_matches(text, )"
                  R"('(?i)^\s*([tfyn]|yes|no|[-+]?0([xb]\w+|\d[\d.]*))\s*$') GROUP BY place ORDER BY place)",
                  cells);
  for (const Json& found : TRY(RowsAsJson(session, query))) {
    const std::string& text = found["text"].text;
    WarnOnce(session, std::format("{}{}: {} is taken for a {}; use bergy load, or read_csv({}, types = ...)",
                                  path, found["place"].text, Excerpt(text),
                                  text.contains('0') ? "number" : "boolean", Quote(path, '\'')));
  }
  return {};
}

// A title above the header may go. But to the sniffer, all that is above a line with more fields is a title.
Status CheckSkippedLines(Session& session, const std::string& file, const Json& layout) {
  const std::string& skipped = layout["SkipRows"].text;
  if (skipped == "0") return {};
  const std::string name = ExactName(file);
  const std::vector<Json> counts = TRY(RowsAsJson(
      session,
      std::format("SELECT count(*) AS lines, count(*) FILTER (contains(line, {})) AS split FROM ("
                  "FROM read_csv({}, columns = {{'line': 'VARCHAR'}}, auto_detect = false, header = false, "
                  "delim = chr(1), quote = '', escape = '', strict_mode = false, parallel = false, "
                  "hive_partitioning = false) LIMIT {}) WHERE trim(line) != '' AND line[1] != {}",
                  Quote(layout["Delimiter"].text, '\''), name, skipped,
                  Quote(layout["Comment"].text, '\''))));
  if (counts.at(0)["lines"].text == "0") return {};
  const Json& like_rows = counts[0][layout["HasHeader"].text == "true" ? "split" : "lines"];
  const int64_t first_kept = ParseNumber<int64_t>(skipped).value_or(0) + 1;
  if (ParseNumber<int64_t>(like_rows.text) > 1) {
    return Invalid(
        "{0}: line {1} has other fields than the lines above it, which would be left out; mend it, use "
        "bergy load, or read_csv({2}, skip = {3}) if they are no rows",
        file, first_kept, name, skipped);
  }
  WarnOnce(session,
           std::format("{}: what is above line {} is taken for a title and left out; use bergy load, "
                       "or read_csv({}, skip = ...)",
                       file, first_kept, name));
  return {};
}

// Returns what the sniffer makes of the file.
Result<Json> CheckCsvLayout(Session& session, const std::string& file) {
  const std::string name = ExactName(file);
  const Json layout =
      TRY(RowsAsJson(session, std::format("FROM sniff_csv({}, sample_size = -1, buffer_size = {})", name,
                                          CsvBufferBytes(session))))
          .at(0);
  // Two apostrophes can pass for quotes, and all the rows between them for one value.
  if (layout["Quote"].text == "'") {
    return Invalid(
        R"({0}: ' may be a quote or an apostrophe; use bergy load, read_csv({1}, quote = '"') for )"
        "apostrophes, or read_csv({1}, quote = '''') for quotes",
        file, name);
  }
  TRY(CheckSkippedLines(session, file, layout));
  if (layout["Comment"].text.size() == 1) {
    WarnOnce(session, std::format("{}: from {} to the end of a line is taken for a comment and left out; use "
                                  "bergy load, or read_csv({}, comment = ...)",
                                  file, layout["Comment"].text, name));
  }
  const std::vector<Json>& columns = layout["Columns"].items;
  if (columns.size() == 1 && columns[0]["name"].text.find_first_of(",;\t") != std::string::npos) {
    WarnOnce(session, std::format("{}: each line is read as one value, perhaps as their numbers of fields "
                                  "differ; use bergy load, or read_csv({}, delim = ...)",
                                  file, name));
  }
  const auto is_number = [](const Json& column) { return ScanNumber(column["name"].text).has_value(); };
  if (!columns.empty() && is_number(columns[0])) {
    WarnOnce(session, std::format("{}: the first line starts with a number but is taken for a header; use "
                                  "bergy load, or read_csv({}, header = ...)",
                                  file, name));
  }
  return layout;
}

// The first file of a glob decides its columns.
void WarnOfColumnsLeftOut(Session& session, const std::string& path, const Json& layout, const Json& first) {
  for (const Json& column : layout["Columns"].items) {
    const std::string& name = column["name"].text;
    const auto is_same = [&](const Json& other) { return EqualsIgnoreCase(other["name"].text, name); };
    if (std::ranges::any_of(first["Columns"].items, is_same)) continue;
    WarnOnce(session, std::format("{}: column {} is not in the first file, and is left out; use bergy load, "
                                  "or read_csv({}, union_by_name = true)",
                                  path, name, Quote(path, '\'')));
  }
}

// The sniffer's own call for one file, which spares each planning of the query a pass over it. Empty if a
// name might be misquoted there.
std::string SniffedCall(const std::string& path, const Json& layout) {
  const std::string& prompt = layout["Prompt"].text;
  const bool has_quote = path.find_first_of("'*?[") != std::string::npos ||
                         std::ranges::any_of(layout["Columns"].items,
                                             [](const Json& c) { return c["name"].text.contains('\''); });
  const bool is_plain =
      !has_quote && layout["Escape"].text != "'" && prompt.starts_with("FROM ") && prompt.ends_with(");");
  return is_plain ? prompt.substr(5, prompt.size() - 6) : "";
}

// A query for the place and the text of each value in these columns.
std::string CellsOf(const std::vector<std::string>& columns, const std::string& call) {
  std::vector<std::string> places;
  std::vector<std::string> texts;
  for (const std::string& name : columns) {
    places.push_back(Quote(", column " + name, '\''));
    texts.push_back(Quote(name, '"') + "::VARCHAR");
  }
  return std::format("SELECT unnest([{}]) AS place, unnest([{}]) AS text FROM {}", Join(places, ", "),
                     Join(texts, ", "), call);
}

Result<std::string> CheckedCsvRead(Session& session, const std::string& path,
                                   const std::vector<Json>& files) {
  Json first;
  std::set<std::string> date_formats;
  for (const Json& file : files) {
    const Json layout = TRY(CheckCsvLayout(session, file["file"].text));
    for (const Json& column : layout["Columns"].items)
      WarnIfFolderHides(session, path, file["file"].text, column["name"].text, "read_csv");
    const bool may_be_empty = layout["HasHeader"].text != "true" && layout["Columns"].items.size() == 1;
    if (first.is_null() && (!may_be_empty || files.size() == 1)) first = layout;
    if (!may_be_empty) WarnOfColumnsLeftOut(session, path, layout, first);
    for (const std::string& format : {layout["DateFormat"].text, layout["TimestampFormat"].text}) {
      if (!format.empty() && !format.starts_with("%Y")) date_formats.insert(format.substr(0, 8));
    }
  }
  const std::string dates = Join(std::vector(date_formats.begin(), date_formats.end()), " and ");
  if (files.size() > 1 && date_formats.size() > 1) {
    WarnOnce(session, std::format("{}: the files' dates are guessed to be {}; use bergy load, or "
                                  "read_csv({}, dateformat = ...)",
                                  path, dates, Quote(path, '\'')));
  }
  std::string call = files.size() == 1 ? SniffedCall(files[0]["file"].text, first) : "";
  const std::string whole =
      std::format("read_csv({}, sample_size = -1, files_to_sniff = -1, buffer_size = {}", Quote(path, '\''),
                  CsvBufferBytes(session));
  std::string as_text = call.empty() ? whole + ", all_varchar = true)" : call;
  if (call.empty()) call = whole + ")";

  std::vector<std::string> inexact;
  std::vector<std::string> maybe_codes;
  for (const Json& column : TRY(RowsAsJson(session, "DESCRIBE FROM " + call))) {
    const std::string& name = column["column_name"].text;
    const std::string& type = column["column_type"].text;
    if (type == "DOUBLE" || type.starts_with("TIME") || (type == "DATE" && !dates.empty()))
      inexact.push_back(name);
    if (type == "DOUBLE" || type == "BIGINT" || type == "BOOLEAN") maybe_codes.push_back(name);
    const std::string typed = std::format("'{}': '{}'", name, type);
    if (const size_t at = as_text.rfind(typed); at != std::string::npos)
      as_text.replace(at, typed.size(), std::format("'{}': 'VARCHAR'", name));
  }
  if (!inexact.empty())
    TRY(WarnOfDoubtfulValues(session, path, "read_csv", CellsOf(inexact, as_text), dates));
  if (!maybe_codes.empty()) TRY(WarnOfCodes(session, path, CellsOf(maybe_codes, as_text)));
  return call;
}

Result<std::string> CheckedJsonRead(Session& session, const std::string& path,
                                    const std::vector<Json>& files) {
  const std::string name = Quote(path, '\'');
  for (const Json& file : files) TRY(At(file["file"].text, CheckJsonDepth(session, file["file"].text)));
  if (const std::string& first = files[0]["file"].text; first.contains('=')) {
    const std::string own = std::format(
        "DESCRIBE FROM read_json({}, sample_size = -1, maximum_sample_files = -1, hive_partitioning = false)",
        name);
    for (const Json& column : TRY(RowsAsJson(session, own)))
      WarnIfFolderHides(session, path, first, column["column_name"].text, "read_json");
  }
  std::string call = std::format("read_json({}, sample_size = -1, maximum_sample_files = -1)", name);
  const auto may_change = [](const Json& column) {
    const std::string& type = column["column_type"].text;
    return type.contains("DOUBLE") || type.contains("DATE") || type.contains("TIME") || type.contains("JSON");
  };
  if (std::ranges::none_of(TRY(RowsAsJson(session, "DESCRIBE FROM " + call)), may_change)) return call;
  // At any depth, what has been changed is in the files' text and not in that of the rows.
  TRY(WarnOfDoubtfulValues(
      session, path, "read_json",
      std::format("SELECT '' AS place, unnest(regexp_extract_all(json, {0})) AS text "
                  "FROM read_json_objects({1}, hive_partitioning = false) EXCEPT "
                  "SELECT '', unnest(regexp_extract_all(to_json(bergy_row), {0})) FROM {2} bergy_row",
                  kDoubtfulInJson, name, call)));
  return call;
}

Result<std::vector<Json>> FilesMatching(Session& session, const std::string& path) {
  return RowsAsJson(session, std::format("FROM glob({})", Quote(path, '\'')));
}

}  // namespace

Result<std::string> CheckedFileRead(Session& session, const std::string& path) {
  const bool is_csv = HasEnding(path, {".csv", ".tsv"});
  const bool is_parquet = HasEnding(path, {".parquet"});
  if (!is_csv && !is_parquet && !HasEnding(path, {".json", ".jsonl", ".ndjson"})) return "";
  if (const auto known = session.file_reads.find(path); known != session.file_reads.end())
    return known->second;
  const std::vector<Json> files = TRY(FilesMatching(session, path));
  if (files.empty()) return "";
  if (is_parquet) {
    const std::string call = TRY(ParquetReadKeepingColumns(session, path, files[0]["file"].text));
    return session.file_reads[path] = call;
  }
  const std::string call =
      TRY(is_csv ? CheckedCsvRead(session, path, files) : CheckedJsonRead(session, path, files));
  return session.file_reads[path] = call;
}

Status CheckJsonCall(Session& session, const Rewrite& query, size_t at) {
  if (!query[at].IsAnyOf({"read_json", "read_json_auto", "read_ndjson", "read_ndjson_auto"})) return {};
  const std::vector<std::span<const Token>> arguments = query.ArgumentsIn(at + 1);
  const auto is_string = [](const Token& token) { return token.kind == Token::Kind::kString; };
  const auto is_literal = [&](const Token& token) {
    return is_string(token) || token.IsAnyOf({"[", ",", "]"});
  };
  if (arguments.empty() || !std::ranges::all_of(arguments[0], is_literal)) return {};
  const bool skips_bad_lines = std::ranges::any_of(arguments, [](std::span<const Token> option) {
    return !option.empty() && option[0].Is("ignore_errors");
  });
  for (const Token& path : arguments[0] | std::views::filter(is_string)) {
    if (session.shallow_json.contains(path.value())) continue;
    for (const Json& file : TRY(FilesMatching(session, path.value())))
      TRY(At(file["file"].text, CheckJsonDepth(session, file["file"].text, skips_bad_lines)));
    session.shallow_json.insert(path.value());
  }
  return {};
}

std::string AliasOfFile(const std::string& path) {
  if (path.find_first_of("*?[") != std::string::npos) return path;
  const std::string name = path.substr(path.rfind('/') + 1);
  const size_t first = name.find_first_not_of('.');
  return name.substr(first, name.find('.', first) - first);
}

}  // namespace bergy
