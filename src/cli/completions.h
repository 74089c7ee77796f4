// Scripts that make a shell complete the command, written from its parser.
#pragma once

#include <CLI/CLI.hpp>
#include <string>

namespace bergy::cli {

// Its argument goes to `shell`. It needs no warehouse, so it is no Command.
CLI::App* AddCompletionsCommand(CLI::App& app, std::string& shell);

std::string CompletionScript(const CLI::App& app, const std::string& shell);

}  // namespace bergy::cli
