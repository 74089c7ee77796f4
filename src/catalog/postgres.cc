#include "catalog/postgres.h"

#include <libpq-fe.h>

#include <cstdlib>
#include <ranges>

#include "base/settings.h"
#include "base/text.h"

namespace bergy {
namespace {

std::string FirstLineOfLibpq(std::string_view message) {
  return std::string(message.substr(0, message.find('\n')));
}

// libpq's own message for a URI that it cannot parse quotes the password.
Status CheckPostgresUri(const std::string& uri) {
  char* complaint = nullptr;
  PQconninfoOption* parsed = PQconninfoParse(uri.c_str(), &complaint);
  const std::string reason = complaint != nullptr ? FirstLineOfLibpq(complaint) : "";
  PQfreemem(complaint);
  PQconninfoFree(parsed);
  const std::string_view place =
      std::string_view(uri).substr(std::min(uri.size(), std::string_view("postgresql://").size()));
  const bool has_stray_at = place.contains('@') && place.rfind('@') != place.find_first_of("@/?");
  if (!has_stray_at && reason.starts_with("invalid URI query parameter"))
    return Invalid("the catalog's URI takes libpq's options, and not JDBC's: {}", reason);
  if (parsed == nullptr || has_stray_at)
    return Invalid(
        "the catalog's URI is not postgresql://USER:PASSWORD@HOST:PORT/DATABASE with libpq's options; "
        "within its parts, @ is written %40, / is %2F and ? is %3F");
  return {};
}

// Of a COMMIT's SQLSTATE: a broken constraint, or a rollback. Any other may come from a pooler that has lost
// the server, and 40003 says that the outcome is unknown.
bool ProvesRollback(std::string_view state) {
  return state.starts_with("23") || (state.starts_with("40") && state != "40003");
}

class Postgres final : public SqlDatabase {
 public:
  Postgres(std::string uri, const Properties& properties)
      : uri_(std::move(uri)),
        user_(FirstOf(properties, {"jdbc.user"})),
        password_(FirstOf(properties, {"jdbc.password"})) {}

  Result<Rows> Run(const std::string& statement, const std::vector<std::string>& arguments) override {
    const bool was_idle = connection_ && !is_in_transaction_;
    const Result<Rows> rows = Execute(statement, arguments);
    // The server may have closed an idle connection. Outside a transaction, bergy only reads.
    return was_idle && !connection_ ? Execute(statement, arguments) : rows;
  }

  int changes() const override { return changes_; }

  Result<bool> HasColumn(const std::string& table, const std::string& column) override {
    return !TRY(Run("SELECT 1 FROM pg_attribute WHERE attrelid = to_regclass(?1) AND ?2 IN (attname::text, "
                    "'') LIMIT 1",
                    {table, column}))
                .empty();
  }

  Status Begin(bool alone) override {
    TRY(Run("BEGIN ISOLATION LEVEL READ COMMITTED", {}));
    is_in_transaction_ = true;
    // A writer that has stalled would hold up all others for ever. Under a pooler, only a transaction can
    // have settings.
    TRY(Run("SELECT set_config('lock_timeout', '1min', true) WHERE current_setting('lock_timeout') = '0'",
            {}));
    // The number is "bergy" in ASCII.
    if (alone) TRY(Run("SELECT pg_advisory_xact_lock(422608725881)", {}));
    return {};
  }

  Status Commit() override {
    Result<Rows> done = Run("COMMIT", {});
    is_in_transaction_ = false;
    if (done) return {};
    if (!ProvesRollback(last_state_)) done.error().kind = ErrorKind::kCommitUnknown;
    return Failure(done.error());
  }

  void Rollback() override {
    if (connection_ && is_in_transaction_) std::ignore = Execute("ROLLBACK", {});
    is_in_transaction_ = false;
  }

 private:
  Status Connect() {
    if (connection_) return {};
    if (is_in_transaction_) return IoError("the connection to PostgreSQL was lost");
    TRY(CheckPostgresUri(uri_));
    // What comes before the URI is a default, and what comes after it wins unless it is empty. Without the
    // probes, a server that has vanished would be waited for two hours.
    const std::vector<std::pair<const char*, const char*>> options = {
        {"connect_timeout", std::getenv("PGCONNECT_TIMEOUT") == nullptr ? "5" : ""},
        {"keepalives_idle", "15"},
        {"keepalives_interval", "5"},
        {"tcp_user_timeout", "60000"},
        {"fallback_application_name", "bergy"},
        {"dbname", uri_.c_str()},
        {"client_encoding", "UTF8"},
        {"user", user_.c_str()},
        {"password", password_.c_str()},
        {nullptr, nullptr}};
    const auto keys = std::ranges::to<std::vector>(std::views::keys(options));
    const auto values = std::ranges::to<std::vector>(std::views::values(options));
    connection_.reset(PQconnectdbParams(keys.data(), values.data(), /*expand_dbname=*/1));
    if (PQstatus(connection_.get()) != CONNECTION_OK) {
      Failure failure =
          IoError("PostgreSQL: {}; check the host, database, user and password in the catalog's URI",
                  FirstLineOfLibpq(PQerrorMessage(connection_.get())));
      connection_.reset();
      return failure;
    }
    PQsetNoticeProcessor(connection_.get(), [](void*, const char*) {}, nullptr);
    return {};
  }

  Result<Rows> Execute(std::string statement, const std::vector<std::string>& arguments) {
    constexpr Oid kText = 25;
    last_state_.clear();
    TRY(Connect());
    std::ranges::replace(statement, '?', '$');
    std::vector<const char*> values;
    for (const std::string& argument : arguments) {
      if (argument.contains('\0'))
        return Invalid("PostgreSQL cannot hold {}, which has a NUL in it", Excerpt(argument));
      values.push_back(argument.c_str());
    }
    const std::unique_ptr<PGresult, void (*)(PGresult*)> result(
        PQexecParams(connection_.get(), statement.c_str(), static_cast<int>(values.size()),
                     std::vector(values.size(), kText).data(), values.data(), nullptr, nullptr, 0),
        PQclear);
    if (PQresultStatus(result.get()) != PGRES_COMMAND_OK && PQresultStatus(result.get()) != PGRES_TUPLES_OK)
      return FailureOf(result.get());
    changes_ = ParseNumber<int>(PQcmdTuples(result.get())).value_or(0);
    Rows rows(PQntuples(result.get()));
    for (int row = 0; row < std::ssize(rows); ++row) {
      for (int column = 0; column < PQnfields(result.get()); ++column)
        rows[row].emplace_back(PQgetvalue(result.get(), row, column));
    }
    return rows;
  }

  Failure FailureOf(const PGresult* result) {
    Failure failure = IoError("PostgreSQL: {}", FirstLineOfLibpq(PQerrorMessage(connection_.get())));
    const char* const code = PQresultErrorField(result, PG_DIAG_SQLSTATE);
    last_state_ = code == nullptr ? "" : code;
    const std::string_view state = last_state_;
    if (state == "22001")
      failure =
          Invalid("{}; the catalog's tables limit the length of a name, a location or a property's value",
                  failure.error().message);
    if (state == "23505") failure.error().kind = ErrorKind::kAlreadyExists;
    if (state == "40001" || state == "40P01" || state == "55P03") failure.error().kind = ErrorKind::kConflict;
    if (PQstatus(connection_.get()) != CONNECTION_OK) connection_.reset();
    return failure;
  }

  std::string uri_;
  std::string user_;
  std::string password_;
  std::unique_ptr<PGconn, void (*)(PGconn*)> connection_{nullptr, PQfinish};
  bool is_in_transaction_ = false;
  int changes_ = 0;
  std::string last_state_;  // The SQLSTATE, if the last statement failed with one.
};

}  // namespace

bool IsPostgresUri(std::string_view uri) {
  return uri.starts_with("postgresql:") || uri.starts_with("postgresql+") || uri.starts_with("postgres:") ||
         uri.starts_with("jdbc:postgresql:");
}

std::unique_ptr<SqlDatabase> MakePostgres(std::string_view uri, const Properties& properties) {
  return std::make_unique<Postgres>(
      "postgresql" + std::string(uri.substr(std::min(uri.find("://"), uri.size()))), properties);
}

}  // namespace bergy
