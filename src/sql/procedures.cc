#include <algorithm>

#include "base/text.h"
#include "columns/cells.h"
#include "sql/evaluate.h"
#include "sql/procedures.h"
#include "sql/statements.h"

namespace bergy {
namespace {

Result<Arguments> ParseArguments(TokenCursor& cursor, std::vector<std::string> parameters) {
  parameters.insert(parameters.begin(), "table");
  Arguments arguments;
  for (const std::span<const Token> argument : SplitAtCommas(TRY(cursor.Parenthesized()))) {
    const bool is_named = argument.size() > 2 && argument[1].Is("=>");
    if (!is_named && arguments.size() >= parameters.size())
      return Invalid("too many arguments; it takes {}", Join(parameters, ", "));
    const std::string name = is_named ? Lower(argument[0].value()) : parameters[arguments.size()];
    if (!std::ranges::contains(parameters, name))
      return Invalid("no argument {}{}", name, Suggestion(name, parameters));
    if (!arguments.emplace(name, argument.subspan(is_named ? 2 : 0)).second)
      return Invalid("the argument {} is given twice", name);
  }
  TRY(cursor.ExpectEnd());
  return arguments;
}

Outcome RunProcedure(Session& session, TokenCursor& cursor, const Procedure& procedure) {
  const Arguments arguments = TRY(ParseArguments(cursor, procedure.parameters));
  const std::vector<std::string> name = TRY(ParseDottedName(TRY(TextArgument(session, arguments, "table"))));
  return procedure.run(session, FullTableName(session, name), arguments);
}

}  // namespace

Result<std::span<const Token>> RequiredArgument(const Arguments& arguments, const std::string& name) {
  const auto found = arguments.find(name);
  if (found == arguments.end()) return Invalid("the argument {} is missing", name);
  return found->second;
}

Result<std::string> TextArgument(Session& session, const Arguments& arguments, const std::string& name) {
  return EvaluateText(session, TRY(RequiredArgument(arguments, name)));
}

Result<Datum> ArgumentAs(Session& session, const Arguments& arguments, const std::string& name,
                         const Type& type) {
  const auto found = arguments.find(name);
  return found == arguments.end() ? Datum()
                                  : EvaluateDatum(session, found->second, {.name = name, .type = type});
}

Result<std::string> OptionalTextArgument(Session& session, const Arguments& arguments,
                                         const std::string& name) {
  return arguments.contains(name) && !EqualsIgnoreCase(SourceOf(arguments.at(name)), "NULL")
             ? TextArgument(session, arguments, name)
             : "";
}

Result<Properties> MapArgument(Session& session, const Arguments& arguments, const std::string& name) {
  const Datum map =
      TRY(ArgumentAs(session, arguments, name, MapType({TypeId::kString}, {TypeId::kString}, true)));
  Properties pairs;
  for (size_t i = 0; i < map.children.size(); i += 2)
    pairs[std::get<std::string>(map.children[i].value)] = std::get<std::string>(map.children[i + 1].value);
  return pairs;
}

Outcome OneRow(const std::vector<std::pair<std::string, Datum>>& cells, std::string committed) {
  std::vector<Field> fields;
  Datum row = Datum::Nested();
  for (const auto& [name, cell] : cells) {
    fields.push_back(
        {0, name, {std::holds_alternative<std::string>(cell.value) ? TypeId::kString : TypeId::kLong}});
    row.children.push_back(cell);
  }
  return SqlResult{TRY(ReaderOfRows(fields, {&row, 1})), std::move(committed)};
}

Outcome CallProcedure(Session& session, TokenCursor& cursor) {
  const std::string name =
      Lower(TRY(cursor.Dotted("a procedure such as system.rollback_to_snapshot")).back());
  std::vector<std::string> known;
  std::vector<Procedure> procedures = HistoryProcedures();
  procedures.append_range(ImportProcedures());
  procedures.append_range(MaintenanceProcedures());
  for (const Procedure& procedure : procedures) {
    if (procedure.name == name) return At(name, RunProcedure(session, cursor, procedure));
    known.push_back(procedure.name);
  }
  return Unsupported("the procedure {} is not supported; there are {}", name, Join(known, ", "));
}

}  // namespace bergy
