#include "write/file_paths.h"

#include "base/hash.h"
#include "base/world.h"
#include "metadata/folders.h"
#include "metadata/properties.h"
#include "storage/location.h"

namespace bergy {

Result<std::unique_ptr<FilePaths>> FilePaths::Make(const TableMetadata& table, const Storage& storage) {
  std::unique_ptr<FilePaths> paths(new FilePaths(table, storage));
  paths->hashed_paths_ = TRY(BoolProperty(table.properties, "write.object-storage.enabled"));
  paths->partitioned_paths_ =
      !paths->hashed_paths_ || TRY(BoolProperty(table.properties, "write.object-storage.partitioned-paths"));
  paths->write_id_ = RandomUuid();
  return paths;
}

std::string FilePaths::Next(int spec_id, const PartitionValues& partition, const std::string& ending) {
  std::string path = std::format("{}-{:05}{}", write_id_, ++file_count_, ending);
  const PartitionSpec& spec = *table_.FindSpec(spec_id);
  if (partitioned_paths_ && !partition.empty())
    path = JoinPath(PartitionFolder(spec, PartitionFields(table_, spec), partition), path);
  if (hashed_paths_) {
    // Java's layout: twenty bits of a hash, which spread the files over an object store's prefixes.
    const std::string bits = std::format("{:020b}", Murmur3(path) & 0xFFFFFU);
    path = std::format("{}/{}/{}/{}{}{}", bits.substr(0, 4), bits.substr(4, 4), bits.substr(8, 4),
                       bits.substr(12), partitioned_paths_ ? '/' : '-', path);
  }
  return storage_.Resolve(JoinPath(DataFolder(table_), path));
}

}  // namespace bergy
