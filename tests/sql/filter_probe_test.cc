#include "base/json.h"
#include "warehouse_fixture.h"

namespace bergy {

class FilterProbeTest : public WarehouseTest {
 protected:
  // Those that EXPLAIN shows, one for each scan.
  std::vector<std::string> PushedFilters(const std::string& query) {
    std::vector<std::string> filters;
    for (const std::string& line : Sql("EXPLAIN " + query)) {
      const std::string text = Must(ParseJson(line))["plan"].text;
      if (text.starts_with("  filter")) filters.emplace_back(Trim(text.substr(8)));
    }
    return filters;
  }

  std::vector<std::string> RowsOrFailure(const std::string& query, bool push) {
    Sql(std::format("SET bergy.filter_pushdown = {}", push));
    const Result<SqlResult> result = session_.Execute(query);
    return result ? Sorted(LinesOf(*result->rows)) : std::vector<std::string>{"failed"};
  }
};

TEST_F(FilterProbeTest, FindsFiltersThroughJoinsAndCtes) {
  Sql("SET TIME ZONE 'UTC'");
  Sql("CREATE TABLE db.t (i INT, s STRUCT<name: STRING>, ts TIMESTAMP, ok BOOLEAN)");
  EXPECT_THAT(PushedFilters("FROM db.t WHERE i > 2 + 2.5 AND s.name LIKE 'ab%'"),
              ElementsAre(testing::AllOf(HasSubstr("i > 4"), HasSubstr("s.name LIKE 'ab%'"))));
  EXPECT_THAT(PushedFilters("FROM db.t WHERE NOT ok"), ElementsAre("ok = false"));
  EXPECT_THAT(PushedFilters("FROM db.t a JOIN db.t b ON a.i = b.i WHERE a.i = 3"),
              ElementsAre("i = 3", "i = 3"));
  EXPECT_THAT(PushedFilters("FROM db.t WHERE CAST(ts AS DATE) = '2024-01-15'"),
              ElementsAre("ts >= '2024-01-15T00:00:00+00:00' AND ts < '2024-01-16T00:00:00+00:00'"));
  EXPECT_THAT(PushedFilters("FROM db.t WHERE ts > now() - INTERVAL 1 DAY"), ElementsAre(HasSubstr("ts > '")));
  const std::string cte = "WITH c AS NOT MATERIALIZED (FROM db.t) FROM c WHERE i = 1 UNION ALL FROM c";
  EXPECT_THAT(PushedFilters(cte + " WHERE i = 2"), ElementsAre("i = 1 OR i = 2"));
  EXPECT_THAT(PushedFilters(cte), ElementsAre("none"));
  EXPECT_THAT(PushedFilters("FROM (FROM db.t LIMIT 5) WHERE i = 1"), ElementsAre("none"));
  EXPECT_THAT(PushedFilters("FROM db.t WHERE s.name COLLATE nocase = 'A'"), ElementsAre("none"));
}

TEST_F(FilterProbeTest, PushingFiltersNeverChangesAnAnswer) {
  const std::vector<std::string> shapes = {
      "SELECT id FROM {0} WHERE {1}",
      "SELECT id FROM {0} WHERE {1} OR length(s) = 2",
      "SELECT id FROM {0} WHERE NOT (({1}) AND id % 2 = 0)",
      "SELECT id FROM {0} WHERE ({1}) IS NOT TRUE",
      "WITH c AS NOT MATERIALIZED (FROM {0}) SELECT id FROM c WHERE {1} UNION ALL SELECT id FROM c WHERE {2}",
      "WITH c AS (FROM {0}) SELECT id, (SELECT count(*) FROM c) FROM c WHERE {1}",
      "SELECT k, id FROM (SELECT id AS k FROM {0} WHERE {2}) LEFT JOIN {0} ON k = id + 1 WHERE {1}",
      "SELECT k, id FROM {0} FULL JOIN (SELECT id AS k FROM {0}) ON k = id AND {1}",
      "SELECT id FROM {0} WHERE i NOT IN (SELECT i FROM {0} WHERE {1})",
      "SELECT id, n FROM (SELECT *, row_number() OVER (PARTITION BY s ORDER BY id) AS n FROM {0}) WHERE {1}",
      "SELECT id FROM (SELECT * REPLACE (ts AS ntz, ntz AS ts, -v AS v) FROM {0}) WHERE {1}",
      "SELECT id FROM (SELECT * REPLACE (CAST(ts AS DATE) AS d, CAST(ntz AS TIMESTAMP) AS ts) FROM {0}) "
      "WHERE {1}",
      "SELECT id FROM (SELECT * REPLACE (CAST(d AS TIMESTAMP) AS ts, CAST(ts AS TIMESTAMP_NTZ) AS ntz, "
      "CAST(m AS DOUBLE) AS v) FROM {0}) WHERE {1}",
  };
  Dice dice(4);
  int answered = 0;
  for (const char* zone : {"UTC", "Europe/Berlin", "Pacific/Kiritimati"}) {
    Sql(std::format("SET TIME ZONE '{}'", zone));
    const std::string table = std::format("db.t{}", answered);
    CreateAwkwardTable(table, dice);
    for (size_t i = 0; i < 8 * shapes.size(); ++i) {
      const std::string first = RandomFilter(dice, 1);
      const std::string second = RandomFilter(dice, 1);
      const std::string query =
          std::vformat(shapes[i % shapes.size()], std::make_format_args(table, first, second));
      const std::vector<std::string> expected = RowsOrFailure(query, false);
      if (expected == std::vector<std::string>{"failed"}) continue;
      ASSERT_EQ(RowsOrFailure(query, true), expected) << query << " in " << zone;
      ++answered;
    }
  }
  EXPECT_GT(answered, 250);
}

}  // namespace bergy
