#include "scan/live_files.h"

#include "manifest/for_each.h"
#include "manifest/manifest_list.h"

namespace bergy {

Status VisitLiveFiles(const ScanSpec& spec, bool of_deletes, const EntryVisitor& visit) {
  std::vector<ManifestFile> manifests = TRY(ReadManifestList(*spec.storage, spec.version.snapshot));
  std::erase_if(manifests,
                [&](const ManifestFile& manifest) { return manifest.holds_deletes != of_deletes; });
  return ForEachManifest(*spec.storage, spec.context, manifests, [&](const ManifestFile& manifest) {
    return ReadManifest(*spec.storage, manifest, *spec.table,
                        [&](const EntryView& view) { return view.is_live() ? visit(view) : Status(); });
  });
}

}  // namespace bergy
