#include "cli/shell.h"

#include <arrow/record_batch.h>
#include <histedit.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <clocale>
#include <cstdlib>
#include <cwchar>
#include <format>

#include "cli/advice.h"
#include "cli/output.h"

namespace bergy::cli {
namespace {

constexpr std::string_view kShellHelp =
    "End a statement with a semicolon. Tab completes, the arrows recall, and Ctrl-C cancels.\n"
    "  SHOW TABLES;                         DESCRIBE db.events;\n"
    "  SELECT * FROM db.events.snapshots;   SELECT * FROM db.events VERSION AS OF 123;\n"
    "Leave with quit or Ctrl-D.";

std::string HistoryPath() {
  if (const char* chosen = std::getenv("BERGY_HISTORY")) return chosen;
  const char* home = std::getenv("HOME");
  return home == nullptr ? "" : std::string(home) + "/.bergy_history";
}

std::string CommonPrefix(const std::vector<std::string>& words) {
  std::string prefix = words[0];
  for (const std::string& word : words) prefix.erase(std::ranges::mismatch(prefix, word).in1, prefix.end());
  return prefix;
}

// The start of a result, which is all that anybody reads on a terminal.
class FirstRowsReader final : public arrow::RecordBatchReader {
 public:
  FirstRowsReader(arrow::RecordBatchReader& rows, int64_t most) : rows_(rows), left_(most) {}

  bool has_more() const { return left_ < 0; }
  std::shared_ptr<arrow::Schema> schema() const override { return rows_.schema(); }

  arrow::Status ReadNext(std::shared_ptr<arrow::RecordBatch>* batch) override {
    batch->reset();
    if (has_more()) return {};
    ARROW_RETURN_NOT_OK(rows_.ReadNext(batch));
    if (*batch == nullptr) return {};
    const int64_t wanted = std::exchange(left_, left_ - (*batch)->num_rows());
    if (has_more()) *batch = (*batch)->Slice(0, wanted);
    return {};
  }

 private:
  arrow::RecordBatchReader& rows_;
  int64_t left_;
};

class Shell {
 public:
  explicit Shell(Invocation& call) : call_(call), session_(call.warehouse) {
    constexpr int kStatementsKept = 1000;
    EditLine* editor = editor_.get();
    el_set(editor, EL_CLIENTDATA, this);
    el_set(editor, EL_EDITOR, "emacs");
    el_set(editor, EL_PROMPT, Prompt);
    el_set(editor, EL_GETCFN, ReadCharacter);
    el_set(editor, EL_HIST, history, history_.get());
    el_set(editor, EL_ADDFN, "complete", "Complete a word", Complete);
    el_set(editor, EL_BIND, "^I", "complete", nullptr);
    el_set(editor, EL_BIND, "^R", "em-inc-search-prev", nullptr);
    Remember(H_SETSIZE, kStatementsKept);
    Remember(H_SETUNIQUE, 1);
    Remember(H_LOAD, HistoryPath().c_str());
  }

  void Run() {
    call_.terminal.Say(std::format("bergy {}. Type help for help.", Version()));
    ReadLines();
    if (session_.in_transaction()) call_.terminal.Say("the open transaction was rolled back");
  }

 private:
  void ReadLines() {
    while (true) {
      int length = 0;
      const char* line = el_gets(editor_.get(), &length);
      if (call_.cancel.exchange(false)) {
        call_.terminal.Say("");
        pending_.clear();
      } else if (line == nullptr) {
        return call_.terminal.Say("");
      } else if (!TakeLine(line)) {
        return;
      }
    }
  }

  static Shell& Of(EditLine* editor) {
    void* shell = nullptr;
    el_get(editor, EL_CLIENTDATA, &shell);
    return *static_cast<Shell*>(shell);
  }

  static const char* Prompt(EditLine* editor) { return Of(editor).pending_.empty() ? "bergy> " : "   ... "; }

  // The editor's own reader would miss a Ctrl-C that came just before it began to wait.
  static int ReadCharacter(EditLine* editor, wchar_t* character) {
    std::mbstate_t state{};
    while (!Of(editor).call_.cancel) {
      pollfd input{STDIN_FILENO, POLLIN, 0};
      if (poll(&input, 1, 100) <= 0) continue;
      char byte = 0;
      if (read(STDIN_FILENO, &byte, 1) != 1) return 0;
      const size_t length = std::mbrtowc(character, &byte, 1, &state);
      if (length <= 1) return 1;
      if (length == static_cast<size_t>(-1)) state = {};
    }
    return -1;
  }

  static unsigned char Complete(EditLine* editor, int /*key*/) {
    Shell& shell = Of(editor);
    const LineInfo& line = *el_line(editor);
    const std::string before(line.buffer, line.cursor);
    // What follows the cursor goes first: it may name the table whose columns are wanted.
    const std::vector<std::string> words =
        shell.session_.Complete(std::string(line.cursor, line.lastchar) + "\n" + shell.pending_ + before);
    if (words.empty()) return CC_REFRESH_BEEP;
    const std::string typed = before.substr(before.find_last_of(kSqlWordBreaks) + 1);
    const std::string common = CommonPrefix(words);
    if (words.size() > 1 && common.size() <= typed.size()) {
      shell.call_.terminal.Say("\n" + CLI::detail::join(words, "  "));
      return CC_REDISPLAY;
    }
    el_deletestr(editor, static_cast<int>(std::mbstowcs(nullptr, typed.c_str(), 0)));
    el_insertstr(editor, common.c_str());
    return CC_REFRESH;
  }

  template <typename Argument>
  void Remember(int operation, Argument argument) {
    HistEvent event{};
    history(history_.get(), &event, operation, argument);
  }

  // False to leave.
  bool TakeLine(const std::string& line) {
    const std::string word =
        pending_.empty() ? CLI::detail::to_lower(CLI::detail::trim_copy(line, " \t\r\n;.\\")) : "";
    if (word == "quit" || word == "exit" || word == "q") return false;
    if (word == "help" || word == "?") {
      call_.terminal.Say(kShellHelp);
      return true;
    }
    if (const std::string typed = CLI::detail::trim_copy(line);
        pending_.empty() && (typed.starts_with('\\') || typed.starts_with('.'))) {
      call_.terminal.Say(
          "the shell takes only SQL: SHOW TABLES; lists tables, and DESCRIBE db.events; shows one");
      return true;
    }
    pending_ += line;
    const SqlScript script = SplitSql(pending_);
    if (!script.ends_in_semicolon) return true;
    if (!script.statements.empty()) {
      Remember(H_ENTER, CLI::detail::trim_copy(pending_).c_str());
      Remember(H_SAVE, HistoryPath().c_str());
    }
    pending_.clear();
    for (const SqlScript::Statement& statement : script.statements) {
      const Status status = RunStatement(statement.text);
      call_.terminal.EndProgress();
      call_.cancel = false;
      if (status) continue;
      call_.terminal.Say(status.error().kind == ErrorKind::kCancelled ? " cancelled"
                                                                      : "error: " + status.error().message);
      AdviseOnDamage(call_, status.error());
      break;
    }
    return true;
  }

  Result<int64_t> ShowRows(arrow::RecordBatchReader& rows) {
    constexpr int64_t kMostShown = 1000;
    if (call_.format != TextFormat::kTable || isatty(STDOUT_FILENO) == 0) return PrintRows(call_, rows);
    FirstRowsReader first(rows, kMostShown);
    Result<int64_t> shown = PrintRows(call_, first);
    if (shown && first.has_more())
      call_.terminal.Say("there are more rows; to get all, use COPY (…) TO 'rows.csv', or bergy sql -c '…'");
    return shown;
  }

  Status RunStatement(const std::string& statement) {
    const auto start = std::chrono::steady_clock::now();
    call_.terminal.EndProgress();
    const Result<SqlResult> result = session_.Execute(statement);
    if (!result) return std::unexpected(result.error());
    const Result<int64_t> rows = result->rows ? ShowRows(*result->rows) : 0;
    if (!rows) return std::unexpected(rows.error());
    const std::string done = result->rows ? Counted(*rows, "row") : "done";
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    call_.terminal.Say(
        std::format("({}, {:.3f} s)", result->committed.empty() ? done : result->committed, elapsed.count()));
    return {};
  }

  Invocation& call_;
  SqlSession session_;
  std::string pending_;  // The lines of a statement that has not ended.
  std::unique_ptr<History, void (*)(History*)> history_{history_init(), history_end};
  // Prompts go to standard error, so that results can be redirected.
  std::unique_ptr<EditLine, void (*)(EditLine*)> editor_{el_init("bergy", stdin, stderr, stderr), el_end};
};

}  // namespace

void RunShell(Invocation& call) {
  // The line editor drops what its locale cannot spell, and SQL is UTF-8 whatever the user's is.
  if (std::setlocale(LC_CTYPE, "C.UTF-8") == nullptr) std::ignore = std::setlocale(LC_CTYPE, "");
  Shell(call).Run();
}

}  // namespace bergy::cli
