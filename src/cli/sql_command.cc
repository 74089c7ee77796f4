#include <arrow/record_batch.h>
#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <format>
#include <system_error>

#include "cli/output.h"
#include "cli/shell.h"

namespace bergy::cli {
namespace {

struct SqlArguments {
  std::vector<std::string> statements;
  std::string file;
};

Result<std::string> ReadScript(const std::string& path) {
  const int fd = path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC);
  std::string text;
  std::array<char, 1 << 16> buffer{};
  ssize_t count = fd < 0 ? -1 : 1;
  while (count > 0) {
    count = read(fd, buffer.data(), buffer.size());
    text.append(buffer.data(), std::max<ssize_t>(count, 0));
  }
  const std::string reason = std::generic_category().message(errno);
  if (fd >= 0) close(fd);
  if (count < 0)
    return std::unexpected(Error{ErrorKind::kIo, std::format("cannot read {}: {}", path, reason)});
  return text;
}

Status RunOne(Invocation& call, SqlSession& session, const std::string& statement) {
  const Result<SqlResult> result = session.Execute(statement);
  if (!result) return std::unexpected(result.error());
  if (!result->committed.empty()) {
    call.committed.push_back(result->committed);
    if (isatty(STDERR_FILENO) != 0) call.terminal.Say(result->committed);
  }
  return result->rows ? PrintRows(call, *result->rows).transform([](int64_t) {}) : Status();
}

// Stops at the first error. `source` names a file, or is empty.
Status RunScript(Invocation& call, const std::string& text, const std::string& source) {
  SqlSession session(call.warehouse);
  const SqlScript script = SplitSql(text);
  for (const SqlScript::Statement& statement : script.statements) {
    Status status = RunOne(call, session, statement.text);
    const bool is_last = &statement == &script.statements.back();
    if (status || (is_last && call.terminal.output_closed())) continue;
    if (!source.empty() || script.statements.size() > 1) {
      const auto number = &statement - script.statements.data() + 1;
      status.error().message.insert(
          0, std::format("{}statement {} (line {}): ", source.empty() ? "" : source + ", ", number,
                         statement.line));
    }
    return status;
  }
  if (!session.in_transaction()) return {};
  return std::unexpected(
      Error{ErrorKind::kInvalid,
            "the statements end after BEGIN with no COMMIT, so the transaction was rolled back"});
}

Status RunSql(Invocation& call, const SqlArguments& arguments) {
  if (!arguments.statements.empty())
    return RunScript(call, CLI::detail::join(arguments.statements, "\n;"), "");
  if (arguments.file.empty() && isatty(STDIN_FILENO) != 0) {
    RunShell(call);
    return {};
  }
  return ReadScript(arguments.file.empty() ? "-" : arguments.file).and_then([&](const std::string& text) {
    return RunScript(call, text, arguments.file);
  });
}

}  // namespace

Command AddSqlCommand(CLI::App& app) {
  const auto arguments = std::make_shared<SqlArguments>();
  CLI::App* sql = app.add_subcommand("sql", "Run SQL statements, or open a shell");
  sql->footer(
      "With neither option, statements come from standard input; on a terminal, from a shell.\n\n"
      "Example:\n  bergy sql -c \"SELECT kind, count(*) FROM db.events TIMESTAMP AS OF '2024-01-15 10:00' "
      "GROUP BY kind\"");
  CLI::Option* statements =
      sql->add_option("-c,--command", arguments->statements, "Statements, with semicolons between")
          ->allow_extra_args(false)
          ->type_name("SQL");
  sql->add_option("-f,--file", arguments->file, "A file of statements")
      ->excludes(statements)
      ->type_name("FILE");
  return {.parser = sql,
          .run = [arguments](Invocation& call) { return RunSql(call, *arguments); },
          .plans_again = true};
}

}  // namespace bergy::cli
