// The arrays of a manifest entry, which are decoded only when they are asked about.
#pragma once

#include <optional>

#include "avro/binary.h"

namespace bergy {

// An Avro array, left as it is in the manifest's block.
struct EncodedArray {
  const AvroType* type = nullptr;  // Null if the entry has none.
  std::string_view bytes;
};

// For a map from field ids to counts (int64_t) or bounds (std::string_view). Calls `visit(field id, value)`
// until it returns true. Returns false if the map is damaged.
template <typename Metric, typename Visit>
bool VisitMetrics(const EncodedArray& map, const Visit& visit) {
  if (map.type == nullptr) return true;
  if (map.type->kind != AvroType::Kind::kArray) return false;
  AvroDecoder decoder(map.bytes);
  while (int64_t count = decoder.ItemCount()) {
    for (; count > 0; --count) {
      const AvroType& pair = decoder.Branch(map.type->children[0]);
      if (pair.kind != AvroType::Kind::kRecord || pair.children.size() != 2) return false;
      const auto id = static_cast<int>(decoder.Integer(decoder.Branch(pair.children[0])));
      const AvroType& type = decoder.Branch(pair.children[1]);
      if (type.kind == AvroType::Kind::kNull) continue;
      Metric value{};
      if constexpr (std::is_same_v<Metric, int64_t>) {
        value = decoder.Integer(type);
      } else {
        value = decoder.Text(type);
      }
      if (!decoder.ok()) return false;
      if (visit(id, value)) return true;
    }
  }
  return decoder.ok();
}

template <typename Metric>
std::optional<Metric> FindMetric(const EncodedArray& map, int field_id) {
  std::optional<Metric> found;
  VisitMetrics<Metric>(map, [&](int id, Metric value) {
    if (id == field_id) found = value;
    return id == field_id;
  });
  return found;
}

}  // namespace bergy
