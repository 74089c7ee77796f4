#include "storage/ledger.h"
#include "storage/location.h"
#include "support.h"

namespace bergy {

TEST(Location, FileUrlsAreNeverUnescaped) {
  for (const char* spelling : {"/a%20b", "file:/a%20b", "file:///a%20b", "file://localhost/a%20b"})
    EXPECT_EQ(LocalPath(spelling), "/a%20b");
  EXPECT_EQ(LocalPath("s3://bucket/key"), std::nullopt);
  EXPECT_EQ(PathWithin("file:///w/db/t", "/w/"), "/db/t");
  EXPECT_EQ(PathWithin("/w2/db/t", "/w"), std::nullopt);
}

TEST(Storage, TheLongestRelocationWins) {
  const auto storage =
      MakeRelocatedStorage(MakeLocalStorage(false), {{"/w", "/w/copy"}, {"/w/far", "/near"}});
  EXPECT_EQ(storage->Resolve("file:/w/db/x"), "/w/copy/db/x");
  EXPECT_EQ(storage->Resolve("/w/copy/db/x"), "/w/copy/db/x");
  EXPECT_EQ(storage->Resolve("/w/far/x"), "/near/x");
  EXPECT_EQ(storage->Resolve("/elsewhere/x"), "/elsewhere/x");
}

TEST(Ledger, DeletesWhatItMadeAndNothingElse) {
  const TemporaryFolder folder;
  const auto storage = MakeLocalStorage(true);
  {
    Ledger kept(storage);
    Must(kept.Write(folder / "a/kept", "1"));
    kept.Keep();
    Ledger dropped(storage);
    Must(dropped.Write(folder / "a/b/c/dropped", "2"));
    EXPECT_FALSE(dropped.Write(folder / "a/kept", "3"));
  }
  EXPECT_EQ(Must(ReadWhole(*storage, folder / "a/kept")), "1");
  EXPECT_FALSE(std::filesystem::exists(folder / "a/b"));
}

}  // namespace bergy
