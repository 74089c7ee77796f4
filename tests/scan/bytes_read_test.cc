// What a scan may read of a file.
#include "warehouse_fixture.h"

namespace bergy {

class BytesReadTest : public WarehouseTest {
 protected:
  void SetUp() override {
    Sql("CREATE TABLE db.t AS SELECT id, hash(id)::DOUBLE AS v, id % 3 = 0 AS flag, md5(id::VARCHAR)::UUID "
        "AS u, "
        "hash(id)::DECIMAL(30, 2) AS m, md5(id::VARCHAR) AS s FROM range(600000) ORDER BY id");
  }

  double ShareReadBy(const ScanOptions& options, int64_t rows) {
    const Table table = Must(warehouse_.LoadTable("db.t"));
    const int64_t bytes = BytesReadBy([&] {
      for (const auto& batch : *Must(table.Scan(options))) rows -= (*batch)->num_rows();
    });
    EXPECT_EQ(rows, 0);
    return static_cast<double>(bytes) / static_cast<double>(Must(table.Plan({})).bytes);
  }
};

TEST_F(BytesReadTest, ALookupReadsOnePageOfEachColumnAndAScanReadsAllOnce) {
  // A page is a thirtieth of its column.
  EXPECT_LT(ShareReadBy({.filter = "id = 345678"}, 1), 0.06);
  EXPECT_LT(ShareReadBy({.filter = "id IN (5, 599999)"}, 2), 0.11);
  EXPECT_THAT(ShareReadBy({}, 600'000), testing::DoubleNear(1, 0.03));
}

}  // namespace bergy
