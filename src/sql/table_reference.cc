#include "sql/table_reference.h"

#include <algorithm>

#include "base/text.h"
#include "maintain/job.h"
#include "metadata/properties.h"
#include "sql/evaluate.h"
#include "table/changes.h"
#include "table/names.h"

namespace bergy {
namespace {

using OptionalVersion = Result<std::optional<TableVersion>>;

Result<TableVersion> VersionFromName(Session& session, const Table& table,
                                     std::span<const Token> expression) {
  return VersionByName(MetadataIn(table), TRY(EvaluateText(session, expression)));
}

Result<TableVersion> VersionFromTime(Session& session, const Table& table,
                                     std::span<const Token> expression) {
  return VersionAtTime(MetadataIn(table), TRY(EvaluateMillis(session, expression)), TRY(ZoneOf(session)));
}

// db.t.branch_audit, db.t.tag_v1, db.t.snapshot_id_123, db.t.at_timestamp_1705312800000.
OptionalVersion VersionFromSuffix(const TableMetadata& table, const std::string& suffix) {
  for (const std::string_view prefix : kVersionPrefixes) {
    if (Lower(suffix).starts_with(prefix)) return VersionByName(table, suffix.substr(prefix.size()));
  }
  const auto millis = Lower(suffix).starts_with(kTimePrefix)
                          ? ParseNumber<int64_t>(suffix.substr(kTimePrefix.size()))
                          : std::nullopt;
  return millis ? OptionalVersion(VersionAtTime(table, *millis, {})) : std::nullopt;
}

OptionalVersion ParseTimeTravel(Session& session, TokenCursor& cursor, const Table& table) {
  if (cursor.Sees("AT (")) {
    cursor.Next();
    TokenCursor inner(TRY(cursor.Parenthesized()));
    if (inner.Accept("VERSION =>")) return VersionFromName(session, table, inner.TakeRest());
    TRY(inner.Expect("TIMESTAMP =>"));
    return VersionFromTime(session, table, inner.TakeRest());
  }
  const size_t word = cursor.Sees("FOR") ? 1 : 0;
  const bool by_name = cursor.Peek(word).IsAnyOf({"SYSTEM_VERSION", "VERSION"});
  const bool by_time = cursor.Peek(word).IsAnyOf({"SYSTEM_TIME", "TIMESTAMP"});
  if ((!by_name && !by_time) || !cursor.Peek(word + 1).Is("AS")) return std::nullopt;
  cursor.Rewind(cursor.position() + word + 1);
  TRY(cursor.Expect("AS OF"));
  const std::span<const Token> expression = TRY(ParseSimpleExpression(cursor));
  return by_name ? VersionFromName(session, table, expression) : VersionFromTime(session, table, expression);
}

// As in Spark, a session that writes to an audit branch reads it too.
TableVersion HeadForSession(const Session& session, const TableMetadata& table) {
  const bool is_audited = BoolProperty(table.properties, "write.wap.enabled") == true &&
                          table.Head(session.wap_branch) != nullptr;
  return is_audited ? TableVersion{table.Head(session.wap_branch), &table.schema()} : CurrentVersion(table);
}

// What a reference comes to before its time travel clause.
struct Named {
  Table table;
  std::optional<TableVersion> version;
  std::string metadata_table;
  std::optional<ChangesOptions> changes;
};

Result<Named> ParseIcebergScan(Session& session, TokenCursor& cursor) {
  const std::vector<std::span<const Token>> arguments = SplitAtCommas(TRY(cursor.Parenthesized()));
  if (arguments.empty()) return Invalid("iceberg_scan needs the path of a table's folder or metadata file");
  const std::string path = TRY(EvaluateText(session, arguments[0]));
  Named named{TRY(TableForStatement(session, path.contains('/') ? path : "./" + path))};
  for (const std::span<const Token> argument : std::span(arguments).subspan(1)) {
    TokenCursor inner(argument);
    const std::string name = Lower(TRY(inner.Name("an argument's name")));
    if (!inner.Accept(":=") && !inner.Accept("=")) TRY(inner.Expect("=>"));
    if (name == "allow_moved_paths") continue;  // DuckDB's name for what bergy always does.
    if (named.version) return Invalid("iceberg_scan can read only one version");
    if (name == "snapshot_id" || name == "snapshot_from_id" || name == "ref") {
      named.version = TRY(At(path, VersionFromName(session, named.table, inner.TakeRest())));
    } else if (name == "timestamp" || name == "snapshot_from_timestamp") {
      named.version = TRY(At(path, VersionFromTime(session, named.table, inner.TakeRest())));
    } else {
      return Invalid("iceberg_scan has no argument {}; it takes snapshot_id, ref or timestamp", name);
    }
  }
  return named;
}

// table_changes('db.t', from => 1234567890, to => 'main', key => 'id').
Result<Named> ParseTableChanges(Session& session, TokenCursor& cursor) {
  const std::vector<std::span<const Token>> arguments = SplitAtCommas(TRY(cursor.Parenthesized()));
  if (arguments.empty()) return Invalid("table_changes needs a table's name in single quotes");
  Named named{TRY(TableForStatement(
      session, FullTableName(session, TRY(ParseDottedName(TRY(EvaluateText(session, arguments[0])))))))};
  ChangesOptions& options = named.changes.emplace();
  for (const std::span<const Token> argument : std::span(arguments).subspan(1)) {
    TokenCursor inner(argument);
    const std::string name = Lower(TRY(inner.Name("from, to or key")));
    TRY(inner.Expect("=>"));
    const std::string value = TRY(EvaluateText(session, inner.TakeRest()));
    if (name == "from" || name == "to") {
      (name == "from" ? options.from : options.to) = value;
    } else if (name == "key") {
      for (const std::string& column : Split(value, ',')) options.key.emplace_back(Trim(column));
    } else {
      return Invalid("table_changes has no argument {}; it takes from, to and key", name);
    }
  }
  return named;
}

Result<Named> ResolveName(Session& session, std::span<const std::string> parts) {
  const Result<Table> table = TableForStatement(session, FullTableName(session, parts));
  if (!FailedWith(table, ErrorKind::kNotFound) || parts.size() == 1) return Named{TRY(table)};
  const Result<Table> parent =
      TableForStatement(session, FullTableName(session, parts.first(parts.size() - 1)));
  if (FailedWith(parent, ErrorKind::kNotFound))
    return Failure(parts.size() > 2 && std::ranges::contains(MetadataTableNames(), Lower(parts.back()))
                       ? parent.error()
                       : table.error());
  Named named{TRY(parent)};
  if (EqualsIgnoreCase(parts.back(), "changes")) {
    named.changes = {.carry_overs = true};
    return named;
  }
  if (std::ranges::contains(MetadataTableNames(), Lower(parts.back()))) {
    named.metadata_table = Lower(parts.back());
    return named;
  }
  named.version = TRY(At(named.table.name(), VersionFromSuffix(MetadataIn(named.table), parts.back())));
  if (named.version) return named;
  return NotFound("{} has no metadata table {}{}", named.table.name(), parts.back(),
                  Suggestion(parts.back(), MetadataTableNames()));
}

}  // namespace

Result<std::optional<TableReference>> ParseTableReference(Session& session, TokenCursor& cursor,
                                                          std::optional<Error>& unknown) {
  const std::vector<std::string> parts = TRY(cursor.Dotted("a table"));
  const bool is_function = cursor.Sees("(");
  if (is_function && parts.back() == kTargetFunction && session.target) {
    TRY(cursor.Parenthesized());
    return session.target;
  }
  const bool is_changes = EqualsIgnoreCase(parts.back(), "table_changes");
  if (is_function && !is_changes && !EqualsIgnoreCase(parts.back(), "iceberg_scan")) return std::nullopt;
  Result<Named> resolved = is_function ? (is_changes ? ParseTableChanges : ParseIcebergScan)(session, cursor)
                                       : ResolveName(session, parts);
  if (!is_function && FailedWith(resolved, ErrorKind::kNotFound)) {
    if (!unknown) unknown = resolved.error();
    return std::nullopt;
  }
  Named named = TRY(std::move(resolved));
  const Table& table = named.table;
  const std::optional<TableVersion> travelled =
      TRY(At(table.name(), ParseTimeTravel(session, cursor, table)));
  if (travelled && named.version) return Invalid("{} is given two versions to read", DottedName(parts));

  ScanSource source{table.name(), QueryScan(table, travelled.value_or(named.version.value_or(
                                                       HeadForSession(session, MetadataIn(table)))))};
  source.spec.raw = true;
  if (!named.metadata_table.empty()) {
    source.label += "." + named.metadata_table;
    source.spec.plan_server = nullptr;
    source.metadata_table = TRY(OpenMetadataTable(named.metadata_table, source.spec));
    source.spec.columns = source.metadata_table->fields;
  }
  if (named.changes) {
    if (travelled && travelled->snapshot != nullptr)
      named.changes->to = std::to_string(travelled->snapshot->id);
    source.label += ".changes";
    source.metadata_table = TRY(ChangesTable(table, *named.changes));
    source.spec.columns = source.metadata_table->fields;
  }
  return TableReference{std::move(source), parts};
}

}  // namespace bergy
