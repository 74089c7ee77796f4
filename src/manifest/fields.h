// The spec's fields of manifests and manifest lists. Readers and writers go by these ids.
#pragma once

#include <vector>

#include "base/compression.h"
#include "schema/types.h"

namespace bergy {

namespace field_id {
// NOLINTNEXTLINE(cppcoreguidelines-use-enum-class,performance-enum-size): they are compared with plain ids.
enum : int {
  kStatus = 0,
  kSnapshotId = 1,
  kDataFile = 2,
  kSequenceNumber = 3,
  kFileSequenceNumber = 4,

  kFilePath = 100,
  kFileFormat = 101,
  kPartition = 102,
  kRecordCount = 103,
  kFileSize = 104,
  kBlockSize = 105,
  kColumnSizes = 108,
  kValueCounts = 109,
  kNullCounts = 110,
  kLowerBounds = 125,
  kUpperBounds = 128,
  kKeyMetadata = 131,
  kSplitOffsets = 132,
  kContent = 134,
  kEqualityIds = 135,
  kNanCounts = 137,
  kSortOrderId = 140,
  kSpecId = 141,
  kFirstRowId = 142,
  kReferencedDataFile = 143,
  kContentOffset = 144,
  kContentSize = 145,

  kManifestPath = 500,
  kManifestLength = 501,
  kManifestSpecId = 502,
  kAddedSnapshotId = 503,
  kAddedFiles = 504,
  kExistingFiles = 505,
  kDeletedFiles = 506,
  kPartitions = 507,
  kContainsNull = 509,
  kSummaryLower = 510,
  kSummaryUpper = 511,
  kAddedRows = 512,
  kExistingRows = 513,
  kDeletedRows = 514,
  kManifestSequenceNumber = 515,
  kMinSequenceNumber = 516,
  kManifestContent = 517,
  kContainsNan = 518,
  kManifestKeyMetadata = 519,
  kManifestFirstRowId = 520,
};
}  // namespace field_id

// The fields that a format version writes, in order.
std::vector<Field> DataFileFields(int format_version, const std::vector<Field>& partition);
std::vector<Field> ManifestEntryFields(int format_version, const std::vector<Field>& data_file);
std::vector<Field> ManifestListFields(int format_version);

// In a manifest's Avro header: for each entry in order, its file's two checksums in hexadecimal, or dashes.
inline constexpr std::string_view kFileSealsKey = "bergy.file-seals";
inline constexpr size_t kFileSealDigits = 32;

// Manifests are deflated whatever the table says of its data files, since every engine can read that.
inline constexpr Codec kManifestCodec = Codec::kDeflate;

}  // namespace bergy
