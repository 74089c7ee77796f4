#include "sql/alter_columns.h"

#include "schema/evolve.h"
#include "sql/column_definition.h"
#include "sql/sql_types.h"

namespace bergy {
namespace {

class ColumnClauses {
 public:
  ColumnClauses(Session& session, const Schema& schema) : session_(session), schema_(schema) {}

  Result<std::vector<SchemaChange>> Parse(TokenCursor& cursor) && {
    const bool sets_identifiers = cursor.Accept("SET IDENTIFIER FIELDS");
    if (sets_identifiers || cursor.Accept("DROP IDENTIFIER FIELDS")) {
      TRY(Identifiers(cursor, sets_identifiers));
    } else if (cursor.Accept("ADD COLUMNS") || cursor.Accept("ADD COLUMN")) {
      TRY(ForEachInList(cursor, "IF NOT EXISTS", &ColumnClauses::Add));
    } else if (cursor.Accept("DROP COLUMNS") || cursor.Accept("DROP COLUMN")) {
      TRY(ForEachInList(cursor, "IF EXISTS", &ColumnClauses::Drop));
    } else if (cursor.Accept("RENAME COLUMN")) {
      const std::string column = TRY(ParseColumn(cursor));
      TRY(cursor.Expect("TO"));
      changes_.emplace_back(change::RenameColumn{column, TRY(cursor.Name("the new name"))});
    } else if (cursor.Accept("ALTER") || cursor.Accept("CHANGE")) {
      cursor.Accept("COLUMN");
      for (bool more = true; more; more = cursor.Accept(",")) TRY(Alter(cursor));
    } else if (cursor.Sees("REPLACE COLUMNS")) {
      return Unsupported(
          "REPLACE COLUMNS would make every column a new, empty one; use REPLACE TABLE, or change columns "
          "one by one");
    }
    return std::move(changes_);
  }

 private:
  static Result<std::string> ParseColumn(TokenCursor& cursor) {
    return DottedName(TRY(cursor.Dotted("a column")));
  }

  static Result<std::optional<ColumnPlace>> ParsePlace(TokenCursor& cursor) {
    if (cursor.Accept("FIRST")) return ColumnPlace{.first = true};
    if (!cursor.Accept("AFTER")) return std::nullopt;
    return ColumnPlace{.after = TRY(cursor.Dotted("a column")).back()};
  }

  // The list may be in parentheses. With `proviso` before it, an item that does not apply is passed over.
  Status ForEachInList(TokenCursor& cursor, std::string_view proviso,
                       Status (ColumnClauses::*item)(TokenCursor&, bool)) {
    const bool is_lenient = cursor.Accept(proviso);
    TokenCursor list(cursor.Sees("(") ? TRY(cursor.Parenthesized()) : cursor.TakeRest());
    for (bool more = true; more; more = list.Accept(",")) TRY((this->*item)(list, is_lenient));
    return list.ExpectEnd();
  }

  Status Add(TokenCursor& cursor, bool may_exist) {
    std::vector<std::string> path = TRY(cursor.Dotted("a column's name"));
    const std::string name = DottedName(path);
    Field field{.name = path.back()};
    path.pop_back();
    TRY(At("column " + name, ParseColumnDefinition(session_, cursor, field)));
    field.initial_default = field.write_default;
    const ColumnPlace place = TRY(ParsePlace(cursor)).value_or(ColumnPlace());
    if (!may_exist || !ResolveForChange(schema_, name))
      changes_.emplace_back(change::AddColumn{DottedName(path), std::move(field), place});
    return {};
  }

  Status Drop(TokenCursor& cursor, bool may_be_absent) {
    const std::string column = TRY(ParseColumn(cursor));
    if (!may_be_absent || ResolveForChange(schema_, column))
      changes_.emplace_back(change::DropColumn{column});
    return {};
  }

  Status Alter(TokenCursor& cursor) {
    const std::string column = TRY(ParseColumn(cursor));
    Field field = *TRY(ResolveForChange(schema_, column)).field;
    for (bool more = true; more; more = !cursor.AtEnd() && !cursor.Sees(",")) {
      if (cursor.Accept("TYPE") || cursor.Accept("SET DATA TYPE")) {
        field.type = TRY(ParseSqlType(cursor));
        changes_.emplace_back(change::SetType{column, field.type});
      } else if (cursor.Accept("COMMENT")) {
        changes_.emplace_back(change::SetComment{column, TRY(cursor.String("a comment in single quotes"))});
      } else if (cursor.Accept("SET NOT NULL")) {
        changes_.emplace_back(change::SetRequired{column, true});
      } else if (cursor.Accept("DROP NOT NULL")) {
        changes_.emplace_back(change::SetRequired{column, false});
      } else if (cursor.Accept("SET DEFAULT")) {
        changes_.emplace_back(change::SetDefault{column, TRY(ParseDefault(session_, cursor, field))});
      } else if (cursor.Accept("DROP DEFAULT")) {
        changes_.emplace_back(change::SetDefault{column, ""});
      } else if (const std::optional<ColumnPlace> place = TRY(ParsePlace(cursor))) {
        changes_.emplace_back(change::MoveColumn{column, *place});
      } else {
        return cursor.Unexpected("TYPE, COMMENT, FIRST, AFTER, SET or DROP NOT NULL, or SET or DROP DEFAULT");
      }
    }
    return {};
  }

  Status Identifiers(TokenCursor& cursor, bool set) {
    std::vector<int> ids = set ? std::vector<int>() : schema_.identifier_field_ids;
    TokenCursor list(cursor.Sees("(") ? TRY(cursor.Parenthesized()) : cursor.TakeRest());
    for (bool more = true; more; more = list.Accept(",")) {
      const FieldPath path = TRY(ResolveForChange(schema_, TRY(ParseColumn(list))));
      if (set) ids.push_back(path.field->id);
      if (!set && std::erase(ids, path.field->id) == 0)
        return Invalid("{} is not an identifier field", path.name);
    }
    change::SetIdentifierFields identifiers;
    for (const int id : ids) identifiers.columns.push_back(QuotedPathOf(schema_, id));
    changes_.emplace_back(std::move(identifiers));
    return list.ExpectEnd();
  }

  Session& session_;
  const Schema& schema_;
  std::vector<SchemaChange> changes_;
};

}  // namespace

Result<std::vector<SchemaChange>> ParseSchemaChanges(Session& session, TokenCursor& cursor,
                                                     const Schema& schema) {
  return ColumnClauses(session, schema).Parse(cursor);
}

}  // namespace bergy
