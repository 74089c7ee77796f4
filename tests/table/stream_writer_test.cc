#include "warehouse_fixture.h"

namespace bergy {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class StreamWriterTest : public WarehouseTest {
 protected:
  void SetUp() override { Sql("CREATE TABLE db.t (id INT)"); }

  Result<StreamWriter> Claim(Resume resume = Resume::kAsk) {
    return StreamWriter::Claim(Must(warehouse_.LoadTable("db.t")), "mine", resume);
  }
  // `meanwhile` runs after the rows are written, and before they are committed.
  Result<Table> Write(StreamWriter& writer, int id, const std::function<void()>& meanwhile = [] {}) {
    return writer.Commit(std::to_string(id), [&](Transaction& transaction) -> Status {
      TRY(transaction.Append(*Must(session_.Execute(std::format("SELECT {} AS id", id))).rows));
      meanwhile();
      return {};
    });
  }
  std::string Ids() { return Sql("SELECT list(id ORDER BY id) AS ids FROM db.t")[0]; }
};

TEST_F(StreamWriterTest, APositionIsCommittedOnce) {
  StreamWriter writer = Must(Claim());
  EXPECT_EQ(writer.position(), "");
  // As a writer stands that never heard how its commit ended.
  StreamWriter unsure = writer;
  Must(Write(writer, 1));
  Must(Write(writer, 1));
  EXPECT_EQ(Must(Write(unsure, 1)).Snapshots().size(), 1);
  Must(Write(unsure, 2));
  EXPECT_THAT(Write(writer, 3).error().message, HasSubstr("not where this writer left it"));
  EXPECT_EQ(Ids(), R"({"ids":[1,2]})");
  EXPECT_EQ(Must(Claim()).position(), "2");
}

TEST_F(StreamWriterTest, ALaterWriterFencesOffACommitUnderWay) {
  StreamWriter first = Must(Claim());
  std::optional<StreamWriter> second;
  const Result<Table> fenced = Write(first, 1, [&] { second = Must(Claim()); });
  EXPECT_EQ(fenced.error().kind, ErrorKind::kInvalid);
  EXPECT_THAT(fenced.error().message, HasSubstr("taken stream mine over"));
  const Table table = Must(Write(second.value(), 2));
  EXPECT_EQ(Ids(), R"({"ids":[2]})");
  for (const Properties& marks : {table.properties(), table.CurrentSnapshot().value().summary})
    EXPECT_THAT((std::array{marks.at("bergy.stream.mine.epoch"), marks.at("bergy.stream.mine.position")}),
                ElementsAre("2", "2"));
}

TEST_F(StreamWriterTest, APositionWithoutRowsIsRolledBackToo) {
  StreamWriter writer = Must(Claim());
  const int64_t first = Must(Write(writer, 1)).CurrentSnapshot().value().id;
  Must(writer.Commit("2", [](Transaction&) { return Status(); }));
  Sql(std::format("CALL system.rollback_to_snapshot('db.t', {})", first));
  EXPECT_THAT(Write(writer, 3).error().message, HasSubstr("--resume replay"));
  EXPECT_THAT(Claim().error().message, HasSubstr("--resume replay"));
  EXPECT_EQ(Must(Claim(Resume::kReplay)).position(), "1");
  EXPECT_EQ(Must(Claim()).position(), "1");
}

}  // namespace
}  // namespace bergy
