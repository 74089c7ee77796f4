// Manifest entries as a cache keeps them: inflated, checked, and with the statistics of only a few columns.
#pragma once

#include "manifest/manifest_reader.h"

namespace bergy {

// Each entry is stored by how it differs from the one before, which takes some tens of bytes.
class EntryPacker {
 public:
  // The ids must outlive the packer.
  explicit EntryPacker(std::span<const int> field_ids) : field_ids_(field_ids) {}

  void Add(const EntryView& view);
  // Nothing if an entry's arrays were damaged, which only the manifest itself can show.
  std::optional<std::string> Finish() &&;

 private:
  template <typename Metric>
  void AddMetrics(const EncodedArray& map);
  void AddSplitOffsets(const EncodedArray& offsets);

  std::span<const int> field_ids_;
  std::string packed_;
  std::string array_;
  ManifestEntry last_;
  bool is_intact_ = true;
};

// Visits the entries that were added, in order.
Status VisitPacked(std::string_view packed, const EntryVisitor& visit);

}  // namespace bergy
