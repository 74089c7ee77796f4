// Partition and sort transforms: forward for writing, backward for pruning.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "schema/value.h"

namespace bergy {

struct Transform {
  enum class Kind : uint8_t { kIdentity, kBucket, kTruncate, kYear, kMonth, kDay, kHour, kVoid, kUnknown };

  Kind kind = Kind::kIdentity;
  int width = 0;  // Of a bucket or truncate.
  // Kept so that an unknown transform can be written back.
  std::string unknown_name;
  std::vector<int> unknown_sources;  // If it has several.

  bool is_temporal() const { return kind >= Kind::kYear && kind <= Kind::kHour; }
  bool operator==(const Transform&) const = default;
};

// As in metadata: "day", "bucket[16]". Anything else is an unknown transform.
Transform ParseTransform(std::string_view text);
std::string ToString(const Transform& transform);
// "day", "bucket".
std::string_view KindName(const Transform& transform);

bool AppliesTo(const Transform& transform, const Type& source);
Type ResultType(const Transform& transform, const Type& source);

// The transform must apply to the type.
Value ApplyTransform(const Transform& transform, const Value& value, const Type& source);

struct SourceBounds {
  std::optional<Value> lower;
  std::optional<Value> upper;
};

// Bounds, not always tight, on the source values whose results lie from `lower` to `upper`.
SourceBounds InvertTransform(const Transform& transform, const Value& lower, const Value& upper,
                             const Type& source);

// For people and folder names: an hour is "2024-01-15-10", not 473698.
std::string FormatTransformed(const Transform& transform, const Value& result, const Type& result_type);

}  // namespace bergy
