#include "manifest/manifest_cache.h"

#include "warehouse_fixture.h"

namespace bergy {

TEST(ManifestCache, ForgetsTheOldestButNotForThePlanThatUsedIt) {
  ManifestCache cache(25'000);
  const CachedManifest manifest{.chunks = {std::string(10'000, 'x')}};
  const int64_t first = cache.BeginPlan();
  EXPECT_TRUE(cache.Keep("a", manifest, first));
  EXPECT_TRUE(cache.Keep("b", manifest, first));
  EXPECT_FALSE(cache.Keep("c", manifest, first));

  const int64_t second = cache.BeginPlan();
  EXPECT_NE(cache.Find("a", second), nullptr);
  EXPECT_FALSE(cache.Keep("huge", {.chunks = {std::string(25'000, 'x')}}, second));
  EXPECT_TRUE(cache.Keep("c", manifest, second));
  EXPECT_TRUE(cache.Keep("c", manifest, second));
  EXPECT_NE(cache.Find("a", second), nullptr);
  EXPECT_EQ(cache.Find("b", second), nullptr);
}

class PlanAgainTest : public WarehouseTest {
 protected:
  Table TableWithCacheOf(const std::string& size) const {
    const Options options{.warehouse = folder_.path(),
                          .properties = {{std::string(kManifestCacheKey), size}}};
    return Must(Must(Warehouse::Open(options)).LoadTable("db.t"));
  }

  void RemoveManifests() {
    for (const std::string& line : Sql("SELECT path FROM db.t.manifests"))
      std::filesystem::remove(Must(ParseJson(line))["path"].text);
  }
};

TEST_F(PlanAgainTest, OpensNoManifestOnceItsColumnsHaveBeenAskedAbout) {
  Sql("CREATE TABLE db.t (a INT, b INT, c INT)");
  for (int i = 0; i < 5; ++i) Sql(std::format("INSERT INTO db.t VALUES ({0}, -{0}, {0})", i));
  const Table cached = TableWithCacheOf("1MB");
  const Table uncached = TableWithCacheOf("0");
  for (const Table& table : {cached, uncached}) {
    EXPECT_EQ(Must(table.Plan({.filter = "a < 2"})).files, 2);
    EXPECT_EQ(Must(table.Plan({.filter = "b < -1"})).files, 3);
  }
  RemoveManifests();
  EXPECT_EQ(Must(cached.Plan({.filter = "a > 0 AND b > -3"})).files, 2);
  EXPECT_EQ(Must(cached.Plan({})).files, 5);
  EXPECT_FALSE(cached.Plan({.filter = "c = 1"}));
  EXPECT_FALSE(uncached.Plan({}));
  EXPECT_THAT(MessageOf(Warehouse::Open({.properties = {{std::string(kManifestCacheKey), "much"}}})),
              HasSubstr("manifest-cache.size: 'much' is not a size"));
}

TEST_F(PlanAgainTest, GivesTheSameRowsWithAnySizeOfCache) {
  Dice dice(5);
  CreateAwkwardTable("db.t", dice);
  Sql("ALTER TABLE db.t SET TBLPROPERTIES ('format-version' = '3', 'write.delete.mode' = 'merge-on-read')");
  Sql("DELETE FROM db.t WHERE id % 7 = 0");
  const std::vector tables = {TableWithCacheOf("0"), TableWithCacheOf("3KB"), TableWithCacheOf("1MB")};
  for (int round = 0; round < 40; ++round) {
    const ScanOptions options{
        .columns = {"id", "_row_id", "_last_updated_sequence_number", "_partition", "_file"},
        .filter = RandomFilter(dice)};
    const std::vector<std::string> expected = LinesOf(*Must(tables[0].Scan(options)));
    for (const Table& table : std::span(tables).subspan(1))
      EXPECT_EQ(LinesOf(*Must(table.Scan(options))), expected) << options.filter;
  }
}

}  // namespace bergy
