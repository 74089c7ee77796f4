#include "cli/completions.h"

#include <format>
#include <vector>

namespace bergy::cli {
namespace {

using WordList = std::vector<std::string>;

struct Parameter {
  WordList names;  // With their dashes. None for a positional argument.
  std::string help;
  bool takes_value = false;
  std::string choices;  // Between spaces. With none, files are offered.
};

std::string Spaced(const WordList& words) { return CLI::detail::join(words, " "); }

// CLI11 tells of an IsMember check only in the type's name, as ":{a,b}".
std::string ChoicesOf(const CLI::Option& option) {
  const std::string type = option.get_type_name();
  const size_t open = type.find(":{");
  if (open == std::string::npos) return "";
  return Spaced(CLI::detail::split(type.substr(open + 2, type.find('}', open) - open - 2), ','));
}

// A command also takes the program's options, unless it has its own by that name.
std::vector<Parameter> ParametersOf(const CLI::App& command) {
  std::vector<const CLI::Option*> options = command.get_options();
  if (const CLI::App* program = command.get_parent()) {
    for (const CLI::Option* option : program->get_options()) {
      if (command.get_option_no_throw(option->get_name()) == nullptr) options.push_back(option);
    }
  }
  std::vector<Parameter> parameters;
  for (const CLI::Option* option : options) {
    Parameter parameter{.help = option->get_description(),
                        .takes_value = option->get_items_expected_max() > 0,
                        .choices = ChoicesOf(*option)};
    for (const std::string& name : option->get_snames()) parameter.names.push_back("-" + name);
    for (const std::string& name : option->get_lnames()) parameter.names.push_back("--" + name);
    if (!parameter.names.empty() || !parameter.choices.empty()) parameters.push_back(parameter);
  }
  return parameters;
}

std::vector<const CLI::App*> CommandsOf(const CLI::App& app) { return app.get_subcommands({}); }

std::string CommandNames(const CLI::App& app, const std::string& between) {
  return CLI::detail::join(CommandsOf(app), [](const CLI::App* each) { return each->get_name(); }, between);
}

std::string Backslashed(std::string_view text, std::string_view special) {
  std::string escaped;
  for (const char each : text) {
    if (special.contains(each)) escaped += '\\';
    escaped += each;
  }
  return escaped;
}

std::string BashCase(const CLI::App& command, const std::string& pattern) {
  WordList options;
  std::string words = CommandNames(command, " ");
  std::string values;
  for (const Parameter& parameter : ParametersOf(command)) {
    options.insert(options.end(), parameter.names.begin(), parameter.names.end());
    if (parameter.names.empty()) {
      words = parameter.choices;
    } else if (parameter.takes_value) {
      values += std::format("        {}) options= words='{}' ;;\n", CLI::detail::join(parameter.names, "|"),
                            parameter.choices);
    }
  }
  return std::format("    {})\n      options='{}' words='{}'\n      case $previous in\n{}      esac ;;\n",
                     pattern, Spaced(options), words, values);
}

std::string BashScript(const CLI::App& app) {
  WordList with_values;
  for (const Parameter& parameter : ParametersOf(app)) {
    if (parameter.takes_value) with_values.push_back(CLI::detail::join(parameter.names, "|"));
  }
  std::string cases;
  for (const CLI::App* command : CommandsOf(app)) cases += BashCase(*command, command->get_name());
  // bash makes three words of --format=csv.
  return std::format(R"(_bergy() {{
  local current=$2 previous=$3 command= options words i
  [[ $previous == = ]] && previous=${{COMP_WORDS[COMP_CWORD - 2]}}
  for ((i = 1; i < COMP_CWORD; i++)); do
    case ${{COMP_WORDS[i]}} in
      {}) i=$((i + 1)); [[ ${{COMP_WORDS[i]}} == = ]] && i=$((i + 1)) ;;
      {}) command=${{COMP_WORDS[i]}}; break ;;
    esac
  done
  case $command in
{}{}  esac
  [[ $current == -* ]] && words=$options
  COMPREPLY=($(compgen -W "$words" -- "$current"))
}}
complete -o default -F _bergy bergy
)",
                     CLI::detail::join(with_values, "|"), CommandNames(app, "|"), cases, BashCase(app, "*"));
}

std::string ZshQuoted(std::string_view text) { return '"' + Backslashed(text, "\"$`\\") + '"'; }

std::string ZshSpecs(const CLI::App& command) {
  std::string specs;
  for (const Parameter& parameter : ParametersOf(command)) {
    const std::string value = parameter.choices.empty() ? ": :_files" : ": :(" + parameter.choices + ")";
    if (parameter.names.empty()) specs += " \\\n      " + ZshQuoted(value);
    for (const std::string& name : parameter.names) {
      const bool takes_equals = parameter.takes_value && name.starts_with("--");
      specs += " \\\n      " + ZshQuoted(std::format("*{}{}[{}]{}", name, takes_equals ? "=" : "",
                                                     Backslashed(parameter.help, "[]\\"),
                                                     parameter.takes_value ? value : ""));
    }
  }
  return specs;
}

std::string ZshScript(const CLI::App& app) {
  std::string commands;
  std::string cases;
  for (const CLI::App* command : CommandsOf(app)) {
    commands += std::format("    {}\n", ZshQuoted(command->get_name() + ":" + command->get_description()));
    cases += std::format("    {}) _arguments{} '*: :_files' ;;\n", command->get_name(), ZshSpecs(*command));
  }
  // The last lines serve both a file on $fpath and one that is sourced.
  return std::format(R"(#compdef bergy
_bergy() {{
  local curcontext=$curcontext state state_descr line
  local -A opt_args
  local -a commands=(
{}  )
  _arguments -C{} ': :{{_describe command commands}}' '*:: :->arguments' && return
  [[ $state == arguments ]] && case $words[1] in
{}  esac
}}
if [[ $funcstack[1] == _bergy ]]; then _bergy "$@"; else compdef _bergy bergy; fi
)",
                     commands, ZshSpecs(app), cases);
}

std::string FishQuoted(std::string_view text) { return "'" + Backslashed(text, "'\\") + "'"; }

std::string FishLines(const CLI::App& command, const std::string& condition) {
  const std::string start = "complete -c bergy -n " + FishQuoted(condition);
  std::string lines;
  for (const CLI::App* each : CommandsOf(command))
    lines += std::format("{} -f -a {} -d {}\n", start, each->get_name(), FishQuoted(each->get_description()));
  for (const Parameter& parameter : ParametersOf(command)) {
    lines += start;
    for (const std::string& name : parameter.names)
      lines += name.starts_with("--") ? " -l " + name.substr(2) : " -s " + name.substr(1);
    if (parameter.takes_value && !parameter.names.empty()) lines += " -r";
    if (!parameter.choices.empty()) lines += " -f -a " + FishQuoted(parameter.choices);
    lines += std::format(" -d {}\n", FishQuoted(parameter.help));
  }
  return lines;
}

std::string FishScript(const CLI::App& app) {
  std::string script = FishLines(app, "not __fish_seen_subcommand_from " + CommandNames(app, " "));
  for (const CLI::App* command : CommandsOf(app))
    script += FishLines(*command, "__fish_seen_subcommand_from " + command->get_name());
  return script;
}

}  // namespace

CLI::App* AddCompletionsCommand(CLI::App& app, std::string& shell) {
  CLI::App* completions = app.add_subcommand("completions", "Print a script that makes Tab complete bergy");
  completions->footer(
      "Example:\n  bergy completions bash > ~/.local/share/bash-completion/completions/bergy");
  completions->add_option("SHELL", shell, "The shell that is to read it")
      ->check(CLI::IsMember({"bash", "zsh", "fish"}))
      ->type_name("")
      ->required();
  return completions;
}

std::string CompletionScript(const CLI::App& app, const std::string& shell) {
  if (shell == "bash") return BashScript(app);
  return shell == "zsh" ? ZshScript(app) : FishScript(app);
}

}  // namespace bergy::cli
