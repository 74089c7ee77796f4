// Single files from other implementations' test suites, if they are beside the checkout.
#include "catalog/metadata_file.h"
#include "datafile/puffin.h"
#include "manifest/manifest_list.h"
#include "metadata/metadata_json.h"
#include "metadata/view_metadata.h"
#include "support.h"

namespace bergy {
namespace {

// What the index lists for a file, as far as it can be found here.
Result<Json> Findings(const std::string& kind, const std::string& path) {
  const std::shared_ptr<Storage> storage = MakeLocalStorage(false);
  const std::string bytes = TRY(ReadWhole(*storage, path));
  Json found = Json::Object();
  if (kind == "table-metadata") {
    TRY(ReadMetadataFile(storage, path));
  } else if (kind == "view-metadata") {
    TRY(ParseViewMetadata(bytes));
  } else if (kind == "manifest-list") {
    const Snapshot snapshot = MakeSnapshot({}, {.manifest_list = path}, 2);
    if (TRY(ReadManifestList(*storage, &snapshot)).empty()) return Invalid("no manifests");
  } else if (kind == "puffin") {
    const std::shared_ptr<InputFile> file = TRY(storage->Open(path));
    Json types = Json::Array();
    for (PuffinBlob& blob : TRY(ReadPuffinFooter(*file))) {
      types.Push(Json::String(blob.type));
      if (blob.type != "deletion-vector-v1") continue;
      const Positions vector =
          TRY(ReadDeletionVector(*file, {.referenced_data_file = blob.properties["referenced-data-file"]}));
      EXPECT_EQ(std::to_string(vector.count()), blob.properties["cardinality"]);
    }
    found.Set("blobs", types);
  } else {
    const Positions positions =
        TRY(kind == "roaring64" ? Positions::FromRoaring(bytes) : Positions::FromDeletionVector(bytes));
    found.Set("cardinality", positions.count());
    found.Set("position_sum",
              std::ranges::fold_left(positions.Between(0, INT64_MAX), int64_t{0}, std::plus()));
  }
  return found;
}

TEST(PublishedFiles, AreAcceptedOrRefusedAsTheirOwnProjectsDo) {
  const std::string corpus = BERGY_SOURCE_DIR "/../shared/corpus/";
  const Result<std::string> index = ReadWhole(*MakeLocalStorage(false), corpus + "files/index.json");
  if (!index) GTEST_SKIP() << "../shared/corpus is not there";
  for (const Json& entry : Must(ParseJson(*index)).items) {
    SCOPED_TRACE(entry["path"].text);
    const Result<Json> found = Findings(entry["kind"].text, corpus + entry["path"].text);
    ASSERT_EQ(found.has_value(), entry["valid"].text != "false") << MessageOf(found);
    for (size_t i = 0; found && i < found->keys.size(); ++i)
      EXPECT_EQ(ToString(found->items[i]), ToString(entry[found->keys[i]]));
  }
}

}  // namespace

}  // namespace bergy
