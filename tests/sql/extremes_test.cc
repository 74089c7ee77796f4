// Counts, minima and maxima from metadata.
#include "warehouse_fixture.h"

namespace bergy {

class ExtremesTest : public WarehouseTest {
 protected:
  std::vector<std::string> Answer(const std::string& query, bool may_use_metadata) {
    Sql(std::format("SET bergy.filter_pushdown = {}", may_use_metadata));
    const Result<SqlResult> result = session_.Execute(query);
    return result ? Sorted(LinesOf(*result->rows)) : std::vector<std::string>{"failed"};
  }
};

TEST_F(ExtremesTest, NeedNoDataFileWhereBoundsAreExact) {
  Sql("CREATE TABLE db.t PARTITIONED BY (p) AS SELECT id, repeat('p', 30) || (id % 3) AS p, id / 2 - 9.25 AS "
      "v, "
      "CAST(id AS DECIMAL(20, 1)) AS m, DATE '2024-01-01' + id::INT AS d, NULL::INT AS nothing, 's' || id AS "
      "s "
      "FROM range(5000)");
  std::filesystem::remove_all(Must(warehouse_.LoadTable("db.t")).location() + "/data");
  EXPECT_THAT(
      Sql("SELECT count(*) AS n, min(id) AS a, max(v) AS b, max(m) AS c, min(d) AS d, max(nothing) AS e, "
          "count(1) AS again FROM db.t"),
      ElementsAre(R"({"n":5000,"a":0,"b":2490.25,"c":4999.0,"d":"2024-01-01","e":null,"again":5000})"));
  EXPECT_THAT(Sql("SELECT max(id) - min(id) + count(*) AS n FROM db.t WHERE p > repeat('p', 30) || '0'"),
              ElementsAre(R"({"n":8331})"));
  EXPECT_THAT(Sql("SELECT 1 + (SELECT max(id) FROM db.t) AS next"), ElementsAre(R"({"next":5000})"));
  EXPECT_THAT(Sql("EXPLAIN ANALYZE SELECT min(p) FROM db.t"),
              testing::Contains(HasSubstr("answers for 3 files")));
  for (const char* query : {"SELECT min(s) FROM db.t", "SELECT min(id) FROM db.t WHERE id > 7"})
    EXPECT_THAT(Answer(query, true), ElementsAre("failed"));
}

TEST_F(ExtremesTest, OfLineageTakeInRowsThatInheritIt) {
  Sql("CREATE TABLE db.t TBLPROPERTIES ('format-version' = '3') AS SELECT id, 0 AS v FROM range(4)");
  Sql("MERGE INTO db.t t USING (SELECT id, 1 AS v FROM range(3, 6)) s ON t.id = s.id "
      "WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *");
  EXPECT_THAT(Sql("SELECT max(_last_updated_sequence_number) AS n FROM db.t"), ElementsAre(R"({"n":2})"));
  const std::string query = "SELECT max(_row_id) FROM db.t";
  EXPECT_EQ(Answer(query, true), Answer(query, false));
}

TEST_F(ExtremesTest, AreThoseOfTheRows) {
  const std::vector<std::string> shapes = {
      "SELECT count(*), min({1}), max({2}) FROM {0}",
      "SELECT min({1}), count(*), max({1}), count(*) FROM {0} WHERE {3}",
      "SELECT count(*) FROM {0} WHERE {3}",
      "SELECT count(*), max(id) FROM {0} LIMIT 100",
      "SELECT count(*) FROM {0} WHERE ({3}) AND id % 2 = 0",
      "SELECT count(*) * 2, max({2}) FROM {0} WHERE {3}",
      "SELECT min({1}), count({1}), count(NULL) FROM {0} WHERE {3}",
      "SELECT min({1}), count(*) FILTER (id > 9) FROM {0}",
      "SELECT max(id), count(*) FROM {0} WHERE {3} HAVING count(*) > 2",
      "SELECT max(id), count(*) FROM {0} GROUP BY {1} IS NULL",
      "SELECT id FROM {0} WHERE {1} = (SELECT max({1}) FROM {0} WHERE {3})",
      "SELECT id, (SELECT count(*) FROM {0} b WHERE b.id < a.id) FROM {0} a",
      "WITH c AS NOT MATERIALIZED (FROM {0}) SELECT max(id) FROM c UNION ALL SELECT id FROM c WHERE {3}",
      "SELECT count(*), min(id) FROM (FROM {0} ORDER BY id DESC LIMIT 9)",
  };
  // Which of two equal zeros is the least is left to chance.
  const auto unsigned_zeros = [](std::vector<std::string> lines) {
    for (std::string& line : lines) {
      for (size_t at = line.find(":-0.0"); at != std::string::npos; at = line.find(":-0.0", at + 1)) {
        if (!IsDigit(line[at + 5])) line.erase(at + 1, 1);
      }
    }
    return lines;
  };
  int answered = 0;
  for (unsigned seed = 0; seed < 4; ++seed) {
    Dice dice(seed);
    const std::string table = std::format("db.t{}", seed);
    CreateAwkwardTable(table, dice);
    Sql(std::format("ALTER TABLE {} SET TBLPROPERTIES ('write.delete.mode' = 'merge-on-read')", table));
    Sql(std::format("DELETE FROM {} WHERE id % 13 = 0", table));
    for (int round = 0; round < 3; ++round) {
      for (const std::string& shape : shapes) {
        const std::string& first = dice.OneOf(AwkwardColumns()).name;
        const std::string& second = dice.OneOf(AwkwardColumns()).name;
        const std::string filter = RandomFilter(dice, round);
        const std::string query = std::vformat(shape, std::make_format_args(table, first, second, filter));
        const std::vector<std::string> expected = unsigned_zeros(Answer(query, false));
        EXPECT_EQ(unsigned_zeros(Answer(query, true)), expected) << query;
        answered += expected != std::vector<std::string>{"failed"} ? 1 : 0;
      }
    }
  }
  EXPECT_GT(answered, 140);
}

}  // namespace bergy
