// A catalog server: Iceberg's REST protocol in front of a SQLite or PostgreSQL catalog, and a console.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "bergy/warehouse.h"

namespace bergy {

struct ServeOptions {
  std::string host = "127.0.0.1";  // Any but a loopback address needs `access_file`.
  int port = 8181;                 // 0: one that is free.
  // Names that requests to a loopback address may have as their Host, besides localhost.
  std::vector<std::string> host_names;
  std::string tls_certificate;  // Both are PEM files.
  std::string tls_key;

  std::string access_file;  // As GrantAccess writes it. Empty: whoever can connect may do anything.
  std::string audit_log;    // A file that gains a line of JSON for each request to change something.
  // Folders or URLs in which tables may lie, besides the warehouse.
  std::vector<std::string> more_locations;

  bool plans_scans = false;            // Tells clients that they must have the server plan their scans.
  std::int64_t maintain_every_ms = 0;  // 0: never.
  bool logs_reads = false;             // Changes and failures are always logged.

  // Called once, when requests can be sent.
  std::function<void(const std::string& url)> on_listening;
  // Called from the server's threads, possibly at once. A line is a JSON object.
  std::function<void(std::string_view line)> on_log;
};

// Returns once `stop` is true and the requests that were under way are answered. `stop` may be set from any
// thread or a signal handler. The warehouse can be used by other threads meanwhile.
Status Serve(const Warehouse& warehouse, const ServeOptions& options, const std::atomic<bool>& stop);

// Each list has dotted namespaces, which stand for those within them too, or "*" for all. Each right includes
// those above it.
struct Principal {
  std::string name;
  std::vector<std::string> read;
  std::vector<std::string> write;  // Create, change, rename and drop tables and views.
  std::vector<std::string> admin;  // Create, change and drop namespaces; register and purge.
};

// A running server sees these changes at once, and calls on one machine take turns.

// Adds a principal or replaces its rights. Returns its new secret, which is stored only as a hash, or nothing
// if it keeps the one that it has.
Result<std::string> GrantAccess(const std::string& access_file, const Principal& principal,
                                bool renews_secret = false);
Status RevokeAccess(const std::string& access_file, std::string_view name);
Result<std::vector<Principal>> ListAccess(const std::string& access_file);

}  // namespace bergy
