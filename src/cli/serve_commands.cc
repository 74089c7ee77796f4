// serve and access.
#include <format>

#include "cli/argument_values.h"
#include "cli/output.h"

namespace bergy::cli {
namespace {

struct ServeArguments {
  ServeOptions options;
  bool maintains = false;
  double maintain_every_ms = 3'600'000;
};

Status RunServe(Invocation& call, const ServeArguments& arguments) {
  ServeOptions options = arguments.options;
  if (arguments.maintains) options.maintain_every_ms = static_cast<int64_t>(arguments.maintain_every_ms);
  options.on_listening = [&](const std::string& url) { std::ignore = call.terminal.Print(url + "\n"); };
  options.on_log = [&](std::string_view line) { call.terminal.Say(line); };
  return Serve(call.warehouse, options, call.cancel);
}

struct AccessArguments {
  std::string file;
  Principal principal;
  bool renews_secret = false;
  bool revokes = false;
};

Status RunAccess(Invocation& call, const AccessArguments& arguments) {
  const Principal& given = arguments.principal;
  if (arguments.revokes) return RevokeAccess(arguments.file, given.name);
  if (given.name.empty()) {
    return ListAccess(arguments.file).and_then([&](const std::vector<Principal>& principals) {
      std::vector<std::vector<Cell>> rows;
      for (const Principal& each : principals)
        rows.push_back({each.name, CLI::detail::join(each.read), CLI::detail::join(each.write),
                        CLI::detail::join(each.admin)});
      return PrintCells(call, {"name", "read", "write", "admin"}, rows);
    });
  }
  if (given.read.empty() && given.write.empty() && given.admin.empty())
    return std::unexpected(
        Error{ErrorKind::kInvalid,
              std::format("say all that {} may do, with --read, --write or --admin", given.name)});
  return GrantAccess(arguments.file, given, arguments.renews_secret).and_then([&](const std::string& secret) {
    call.terminal.Say(std::format("{} {}", given.name,
                                  secret.empty() ? "has these rights now, and keeps its secret"
                                                 : "has this secret, which is shown only once:"));
    return secret.empty() ? Status() : call.terminal.Print(secret + "\n");
  });
}

}  // namespace

Command AddServeCommand(CLI::App& app) {
  const auto arguments = std::make_shared<ServeArguments>();
  ServeOptions& options = arguments->options;
  CLI::App* serve =
      app.add_subcommand("serve", "Be a REST catalog for other engines, with a console for browsers");
  serve->footer(
      "Prints its URL, and logs lines of JSON to standard error.\n\nExample:\n  bergy serve --maintain");
  serve->add_option("--port", options.port, "Default: 8181; 0 takes a free one")
      ->check(CLI::Range(0, 65535).description(""))
      ->type_name("N");
  serve
      ->add_option("--host", options.host,
                   "The address to listen on (default 127.0.0.1); others need --access")
      ->type_name("ADDRESS");
  serve
      ->add_option("--host-name", options.host_names,
                   "A name of this server besides localhost, as behind a proxy")
      ->allow_extra_args(false)
      ->type_name("NAME");
  serve->add_option("--access", options.access_file, "Who may do what; see bergy access")->type_name("FILE");
  CLI::Option* key =
      serve->add_option("--tls-key", options.tls_key, "The certificate's private key")->type_name("FILE");
  key->needs(serve->add_option("--tls-cert", options.tls_certificate, "Speak HTTPS with this PEM certificate")
                 ->needs(key)
                 ->type_name("FILE"));
  serve->add_option("--audit-log", options.audit_log, "Append a line for each change, and each refused one")
      ->type_name("FILE");
  serve
      ->add_option("--allow-location", options.more_locations,
                   "Let tables lie here too, besides the warehouse")
      ->allow_extra_args(false)
      ->type_name("DIR|URL");
  serve->add_flag("--plan-scans", options.plans_scans, "Tell clients to have the server plan their scans");
  CLI::Option* maintain = serve->add_flag("--maintain", arguments->maintains,
                                          "Compact, expire and clean up all tables in the background");
  serve->add_option("--maintain-every", arguments->maintain_every_ms, "Such as 10m (default 1h)")
      ->check(CLI::Range(1.0, 1e12).description(""))
      ->transform(Duration())
      ->needs(maintain)
      ->type_name("TIME");
  serve->add_flag("--log-reads", options.logs_reads, "Log every request, and not only changes and failures");
  return {serve, [arguments](Invocation& call) { return RunServe(call, *arguments); },
          /*finishes_on_signal=*/true, /*plans_again=*/true};
}

Command AddAccessCommand(CLI::App& app) {
  const auto arguments = std::make_shared<AccessArguments>();
  Principal& principal = arguments->principal;
  CLI::App* access = app.add_subcommand("access", "List, grant and revoke rights on a server");
  access->footer(
      "A right holds for the namespaces within too, and * is all of them.\n\nExample:\n  bergy access "
      "access.json etl --read '*' --write raw,staging");
  access->add_option("FILE", arguments->file, "What serve takes as --access")->required();
  CLI::Option* name = access->add_option("NAME", principal.name,
                                         "The principal to add or change; without it, all are listed");
  CLI::Option* revoke =
      access->add_flag("--revoke", arguments->revokes, "Remove it, and end its tokens")->needs(name);
  for (const auto& [option, spaces, meaning] :
       {std::tuple{"--read", &principal.read, "List, load and plan"},
        {"--write", &principal.write, "Also create, change and drop tables and views"},
        {"--admin", &principal.admin, "Also manage namespaces, register and purge"}})
    access->add_option(option, *spaces, meaning)
        ->delimiter(',')
        ->allow_extra_args(false)
        ->needs(name)
        ->excludes(revoke)
        ->type_name("NAMESPACES");
  access->add_flag("--new-secret", arguments->renews_secret, "End its old secret")
      ->needs(name)
      ->excludes(revoke);
  return {access, [arguments](Invocation& call) { return RunAccess(call, *arguments); }};
}

}  // namespace bergy::cli
