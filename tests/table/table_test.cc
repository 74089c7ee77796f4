// The public interface, as a program uses it.
#include <arrow/array.h>
#include <arrow/json/from_string.h>

#include <thread>

#include "warehouse_fixture.h"

namespace bergy {
namespace {

std::shared_ptr<arrow::RecordBatchReader> OneColumn(const std::shared_ptr<arrow::DataType>& type,
                                                    const char* json, int64_t skip = 0) {
  const auto array = arrow::json::ArrayFromJSONString(type, json).ValueOrDie()->Slice(skip);
  return arrow::RecordBatchReader::Make(
             {arrow::RecordBatch::Make(arrow::schema({arrow::field("X", type)}), array->length(), {array})})
      .ValueOrDie();
}

Result<Table> Appended(const Table& table, arrow::RecordBatchReader& rows) {
  Transaction transaction = TRY(table.NewTransaction());
  TRY(transaction.Append(rows));
  return transaction.Commit();
}

}  // namespace

class TableTest : public WarehouseTest {
 protected:
  Table Create(const std::string& columns) {
    return Must(warehouse_.CreateTable("db.t" + std::to_string(++tables_), {SchemaOf(columns)}));
  }

  int tables_ = 0;
};

TEST_F(TableTest, AHandleKeepsItsSnapshot) {
  const Table empty = Create("x: BIGINT");
  const Table one = Must(Appended(empty, *OneColumn(arrow::int8(), "[1]")));
  const auto reader = Must(one.Scan());
  Must(Appended(empty, *OneColumn(arrow::int8(), "[2]")));
  EXPECT_THAT(LinesOf(*reader), ElementsAre(R"({"x":1})"));
  EXPECT_THAT(LinesOf(*Must(empty.Scan())), IsEmpty());
  EXPECT_EQ(LinesOf(*Must(Must(empty.Reload()).Scan())).size(), 2U);
}

TEST_F(TableTest, AFailedStepLeavesTheTransactionAsItWas) {
  Transaction transaction = Must(Create("x: INT NOT NULL").NewTransaction());
  Must(transaction.Append(*OneColumn(arrow::int64(), "[1]")));
  EXPECT_EQ(MessageOf(transaction.Append(*OneColumn(arrow::int64(), "[2, 3000000000]"))),
            "db.t1: row 2, column x: '3000000000' is too large for int");
  Must(transaction.Append(*OneColumn(arrow::int64(), "[3]")));
  const Table table = Must(transaction.Commit());
  EXPECT_THAT(Sorted(LinesOf(*Must(table.Scan()))), ElementsAre(R"({"x":1})", R"({"x":3})"));
  EXPECT_THAT(MessageOf(transaction.Commit()), HasSubstr("has ended"));
}

TEST_F(TableTest, APartitionValueThatItsTypeCannotHoldIsRefused) {
  const Table table = Must(warehouse_.CreateTable("db.t", {SchemaOf("x: DECIMAL(2,0)"), "truncate(200, x)"}));
  EXPECT_THAT(MessageOf(Appended(table, *OneColumn(arrow::int8(), "[5, -6]"))),
              HasSubstr("field x_trunc is a decimal(2, 0) and cannot hold -200"));
  EXPECT_THAT(Sql("FROM db.t"), IsEmpty());
}

TEST_F(TableTest, StagedRowsShowOnlyWhenPublishedAndOnlyOnce) {
  Sql("CREATE TABLE db.t (x INT) TBLPROPERTIES ('write.wap.enabled' = 'true')");
  const auto stage = [&](std::string_view id, const char* rows) {
    Transaction transaction = Must(Must(warehouse_.LoadTable("db.t")).NewTransaction());
    Must(transaction.StageAs(id));
    Must(transaction.Append(*OneColumn(arrow::int32(), rows)));
    Must(transaction.Commit());
  };
  const auto publish = [&](std::string_view id) {
    Transaction transaction = Must(Must(warehouse_.LoadTable("db.t")).NewTransaction());
    return MessageOf(transaction.Publish(id).and_then([&] { return transaction.Commit(); }));
  };
  stage("a", "[1]");
  stage("b", "[2]");
  EXPECT_THAT(Sql("FROM db.t"), IsEmpty());
  EXPECT_EQ(publish("a"), "no error");
  EXPECT_THAT(Sql("FROM db.t"), ElementsAre(R"({"x":1})"));
  EXPECT_EQ(publish("b"), "no error");  // Main has moved on since it was staged.
  EXPECT_THAT(publish("b"), HasSubstr("picked already"));
  EXPECT_THAT(publish("c"), HasSubstr("no snapshot was staged as 'c'"));
  EXPECT_THAT(Sorted(Sql("FROM db.t")), ElementsAre(R"({"x":1})", R"({"x":2})"));
}

TEST_F(TableTest, SlicedNestedColumnsKeepNullsAndEmptiesApart) {
  const auto type = arrow::large_list(
      arrow::struct_({arrow::field("m", arrow::map(arrow::utf8(), arrow::list(arrow::int32())))}));
  const auto rows = OneColumn(
      type,
      R"([[{"m": [["skipped", [0]]]}], null, [], [null, {"m": null}, {"m": []}], [{"m": [["a", null], ["b", []], ["c", [null, 1]]]}]])",
      1);
  const Table table = Must(Appended(Create("x: ARRAY<STRUCT<m: MAP<STRING, ARRAY<BIGINT>>>>"), *rows));
  const auto expected = ElementsAre(R"({"x":null})", R"({"x":[]})", R"({"x":[null,{"m":null},{"m":{}}]})",
                                    R"({"x":[{"m":{"a":null,"b":[],"c":[null,1]}}]})");
  EXPECT_THAT(LinesOf(*Must(table.Scan())), expected);
  EXPECT_THAT(Sql("FROM db.t1"), expected);
}

TEST_F(TableTest, ANestedMisfitNamesItsRow) {
  const auto type = arrow::list(arrow::struct_({arrow::field("n", arrow::int32())}));
  EXPECT_EQ(MessageOf(Appended(Create("x: ARRAY<STRUCT<n: INT NOT NULL>>"),
                               *OneColumn(type, R"([[null, {"n": 1}], [], [{"n": null}]])"))),
            "db.t1: row 3, column x.element.n: null in a required (NOT NULL) column");
  EXPECT_THAT(
      MessageOf(Appended(Create("x: MAP<INT, INT>"),
                         *OneColumn(arrow::map(arrow::int32(), arrow::int32()), "[[[1, 1], [1, 2]]]"))),
      HasSubstr("key '1' is in the map twice"));
}

TEST_F(TableTest, AppendsFromManyThreadsAllLand) {
  const Table table = Create("x: INT");
  {
    std::vector<std::jthread> writers(6);
    for (std::jthread& writer : writers) {
      writer = std::jthread([&] {
        for (int i = 0; i < 5; ++i)
          EXPECT_EQ(MessageOf(Appended(table, *OneColumn(arrow::int32(), "[1]"))), "no error");
      });
    }
  }
  EXPECT_EQ(LinesOf(*Must(Must(table.Reload()).Scan())).size(), 30U);
}

TEST_F(TableTest, RefusedKeysLeaveTheTransactionAsItWas) {
  Sql("CREATE TABLE db.parted (id INT) PARTITIONED BY (id)");
  const Table table = Must(warehouse_.LoadTable("db.parted"));
  Transaction transaction = Must(table.NewTransaction());
  ASSERT_FALSE(transaction.DeleteKeys(*Must(session_.Execute("SELECT 10000000000 AS id")).rows));
  EXPECT_EQ(Must(transaction.Commit()).metadata_location(), table.metadata_location());
  EXPECT_THAT(transaction.Upsert(*Must(session_.Execute("SELECT 1 AS id")).rows, {"id"}).error().message,
              testing::HasSubstr("has ended"));
}

TEST_F(TableTest, ACancelledScanFailsAndStaysFailed) {
  Sql("CREATE TABLE db.big AS FROM range(100000)");
  const auto cancel = std::make_shared<std::atomic<bool>>();
  const auto reader =
      Must(Must(Must(Warehouse::Open({.warehouse = folder_.path(), .cancel = cancel})).LoadTable("db.big"))
               .Scan());
  ASSERT_TRUE(reader->Next().ok());
  *cancel = true;
  EXPECT_EQ(ErrorFromArrow(reader->Next().status()).kind, ErrorKind::kCancelled);
  *cancel = false;
  EXPECT_FALSE(reader->Next().ok());
}

TEST_F(TableTest, FilteredScansAgreeWithDuckDb) {
  Dice dice(3);
  Sql("SET bergy.filter_pushdown = false");
  int64_t skipped = 0;
  for (int round = 0; round < 8; ++round) {
    const std::string name = std::format("db.awkward{}", round);
    CreateAwkwardTable(name, dice);
    const Table table = Must(warehouse_.LoadTable(name));
    for (int i = 0; i < 30; ++i) {
      const ScanOptions options{.columns = {"id"}, .filter = RandomFilter(dice)};
      // In a list with a decimal, DuckDB would cast the other literals to that decimal's type.
      const auto expected = session_.Execute(std::format("SELECT id FROM {} WHERE {}", name, options.filter));
      if (!expected) continue;
      ASSERT_EQ(Sorted(LinesOf(*Must(table.Scan(options)))), Sorted(LinesOf(*expected->rows)))
          << options.filter << " by " << table.partitioning();
      skipped += Must(table.Plan(options)).files_by_partition.count;
    }
  }
  EXPECT_GT(skipped, 100);
}

}  // namespace bergy
