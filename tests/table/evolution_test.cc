#include "warehouse_fixture.h"

namespace bergy {
namespace {

using Evolution = WarehouseTest;

// Each column's cells, by a name that follows the column through every change.
TEST_F(Evolution, RandomChangesKeepEveryValueInEveryFormat) {
  for (unsigned seed = 0; seed < 6; ++seed) {
    SCOPED_TRACE(seed);
    Dice dice(seed);
    const std::string table = std::format("db.t{}", seed);
    Sql(std::format("CREATE TABLE {} (id INT, s STRUCT<keep: INT>) TBLPROPERTIES ('format-version' = '{}')",
                    table, 1 + (seed % 3)));
    std::map<std::string, std::map<int, int>> model;
    for (int id = 0; id < 25; ++id) {
      const std::string column = dice.OneOf<std::string>({"a", "b", "s.a", "s.b"});
      const std::string twin = column.substr(0, column.size() - 1) + (column.ends_with('a') ? "b" : "a");
      const auto alter = [&](const std::string& clause) {
        Sql(std::format("ALTER TABLE {} {}", table, clause));
      };
      if (!model.contains(column)) {
        alter(std::format("ADD COLUMN {} INT FIRST", column));
        model[column];
      } else if (const int choice = dice.Below(3); choice == 0) {
        alter("DROP COLUMN " + column);
        model.erase(column);
      } else if (choice == 1 && !model.contains(twin)) {
        alter(std::format("RENAME COLUMN {} TO {}", column, twin.back()));
        model[twin] = model.extract(column).mapped();
      } else {
        alter(std::format("ALTER COLUMN {} TYPE BIGINT", column));
      }
      alter(std::format("SET TBLPROPERTIES ('write.format.default' = '{}')",
                        dice.OneOf<std::string>({"parquet", "orc", "avro"})));
      std::string members = "keep := 0";
      std::string columns;
      for (auto& [name, cells] : model) {
        cells[id] = dice.Below(1000);
        if (name.contains('.')) members += std::format(", {} := {}", name.back(), cells[id]);
        if (!name.contains('.')) columns += std::format(", {} AS {}", cells[id], name);
      }
      Sql(std::format("INSERT INTO {} BY NAME SELECT {} AS id, struct_pack({}) AS s {}", table, id, members,
                      columns));
    }
    for (const auto& [name, cells] : model) {
      std::vector<std::string> expected;
      for (const auto& [id, cell] : cells) expected.push_back(std::format(R"({{"id":{},"v":{}}})", id, cell));
      EXPECT_EQ(Sql(std::format("SELECT id, {0} AS v FROM {1} WHERE {0} >= 0 ORDER BY id", name, table)),
                expected);
    }
  }
}

TEST_F(Evolution, ALayoutChangeConflictsWithAnotherButNotWithAnAppend) {
  Sql("CREATE TABLE db.t (id INT, x INT)");
  const Table table = Must(warehouse_.LoadTable("db.t"));
  const auto adding = [&](const std::string& name) {
    Transaction transaction = Must(table.NewTransaction());
    Must(transaction.ChangeSchema(
        {change::AddColumn{.field = {.name = name, .type = PrimitiveType(TypeId::kInt)}}}));
    return transaction;
  };
  Transaction first = adding("a");
  Transaction second = adding("b");
  Sql("INSERT INTO db.t VALUES (1, 2)");
  Must(first.Commit());
  EXPECT_TRUE(FailedWith(second.Commit(), ErrorKind::kConflict));
  EXPECT_THAT(Sql("FROM db.t"), ElementsAre(R"({"id":1,"x":2,"a":null})"));
}

TEST_F(Evolution, ANullAndANewRequirementCannotBothLand) {
  Sql("CREATE TABLE db.t (id INT, x INT)");
  Transaction require = Must(Must(warehouse_.LoadTable("db.t")).NewTransaction());
  Must(require.ChangeSchema({change::SetRequired{"x"}}));
  Sql("INSERT INTO db.t VALUES (1, NULL)");
  EXPECT_THAT(MessageOf(require.Commit()), HasSubstr("holds nulls"));

  Transaction append = Must(Must(warehouse_.LoadTable("db.t")).NewTransaction());
  Must(append.Append(*Must(session_.Execute("SELECT NULL::INT AS id")).rows));
  Sql("ALTER TABLE db.t ALTER COLUMN id SET NOT NULL");
  EXPECT_THAT(MessageOf(append.Commit()), HasSubstr("made column id required"));
}

TEST_F(Evolution, AReplacementLandsWholeAndKeepsHistoryAndProperties) {
  Sql("CREATE TABLE db.t (id INT, x INT) TBLPROPERTIES ('kept' = 'yes')");
  Sql("INSERT INTO db.t VALUES (1, 2)");
  Sql("ALTER TABLE db.t CREATE TAG earlier");
  Transaction replacement =
      Must(warehouse_.StageReplacement("db.t", {SchemaOf("x: STRING, id: BIGINT"), "x"}));
  // Only a column that old files can still be read as keeps its id.
  EXPECT_EQ(replacement.schema().fields[0].id, 3);
  EXPECT_EQ(replacement.schema().fields[1].id, 1);
  Must(replacement.Append(*Must(session_.Execute("SELECT 'new' AS x, 7 AS id")).rows));
  EXPECT_THAT(Sql("FROM db.t"), ElementsAre(R"({"id":1,"x":2})"));

  const Table table = Must(replacement.Commit());
  EXPECT_THAT(Sql("FROM db.t"), ElementsAre(R"({"x":"new","id":7})"));
  EXPECT_THAT(Sql("SELECT * FROM db.t VERSION AS OF 'earlier'"), ElementsAre(R"({"id":1,"x":2})"));
  EXPECT_EQ(table.properties().at("kept"), "yes");
}

TEST_F(Evolution, AReplacementThatIsRefusedOrAbandonedChangesNothing) {
  const Schema schema = SchemaOf("y: INT");
  Sql("CREATE TABLE db.t AS SELECT 1 AS id");
  EXPECT_TRUE(FailedWith(warehouse_.StageReplacement("db.absent", {schema}), ErrorKind::kNotFound));
  EXPECT_THAT(MessageOf(warehouse_.StageReplacement("db.t", {schema, "id"})), HasSubstr("no column id"));
  Must(Must(warehouse_.StageReplacement("db.t", {schema}))
           .Append(*Must(session_.Execute("SELECT 2 AS y")).rows));
  EXPECT_THAT(Sql("FROM db.t"), ElementsAre(R"({"id":1})"));
}

}  // namespace

}  // namespace bergy
