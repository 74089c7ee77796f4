#include "columns/variant_columns.h"

#include <arrow/array.h>
#include "columns/arrow_types.h"
#include "columns/cells.h"
#include "columns/plain.h"

namespace bergy {
namespace {

// One level of Parquet's shredding: a value that is encoded, typed, or for an object some of each.
class ShreddedLevel {
 public:
  static Result<ShreddedLevel> Make(const ArrayPtr& array, const arrow::Field& source) {
    const arrow::DataType& type = BareType(*source.type());
    if (type.id() != arrow::Type::STRUCT)
      return Corrupt("{} is not shredded as a variant must be", source.name());
    ShreddedLevel level;
    const std::vector<ArrayPtr> members =
        TRY(FromArrow(static_cast<const arrow::StructArray&>(*TRY(Unwrapped(array))).Flatten()));
    for (int i = 0; i < type.num_fields(); ++i) {
      const arrow::Field& field = *type.field(i);
      if (field.name() == "value") level.encoded_ = TRY(ToPlain(members[i], {TypeId::kBinary}));
      if (field.name() == "typed_value") TRY(level.TakeTyped(TRY(Unwrapped(members[i])), field));
    }
    return level;
  }

  // Nothing for an object's member that is absent.
  Result<std::optional<Variant>> At(int64_t row, std::string_view metadata) const {
    std::optional<Variant> variant;
    if (encoded_ && encoded_->IsValid(row))
      variant = TRY(DecodeVariant(metadata, static_cast<const arrow::BinaryArray&>(*encoded_).GetView(row)));
    if (!typed_ || typed_->IsNull(row)) return variant;
    if (variant && (type_.id != TypeId::kStruct || variant->kind != Variant::Kind::kObject))
      return Corrupt("a shredded variant has two values");
    if (!IsNested(type_.id)) return VariantOf(ValueAt(*typed_, row), type_);
    if (type_.id == TypeId::kStruct)
      return WithMembers(std::move(variant).value_or(Variant{Variant::Kind::kObject}), row, metadata);
    Variant list{Variant::Kind::kArray};
    for (int32_t at = offsets_->data_as<int32_t>()[row]; at < offsets_->data_as<int32_t>()[row + 1]; ++at)
      list.items.push_back(TRY(children_[0].At(at, metadata)).value_or(Variant()));
    return list;
  }

 private:
  Status TakeTyped(const ArrayPtr& array, const arrow::Field& field) {
    const arrow::DataType& type = BareType(*field.type());
    type_ = TRY(TypeFromArrow(field));
    typed_ = IsNested(type_.id) ? array : TRY(ToPlain(array, type_));
    if (type_.id == TypeId::kMap) return Corrupt("a variant cannot be shredded as a map");
    if (type_.id == TypeId::kList) {
      const PackedList list = TRY(Pack(*array));
      offsets_ = list.offsets;
      children_.push_back(TRY(Make(list.elements, *type.field(0))));
    }
    for (int i = 0; type_.id == TypeId::kStruct && i < type.num_fields(); ++i)
      children_.push_back(TRY(Make(static_cast<const arrow::StructArray&>(*array).field(i), *type.field(i))));
    return {};
  }

  // A shredded member wins over one that a writer wrongly left among the encoded ones too.
  Result<Variant> WithMembers(Variant rest, int64_t row, std::string_view metadata) const {
    Variant object{Variant::Kind::kObject};
    for (size_t i = 0; i < children_.size(); ++i) {
      std::optional<Variant> member = TRY(children_[i].At(row, metadata));
      if (!member) continue;
      object.keys.push_back(type_.fields[i].name);
      object.items.push_back(*std::move(member));
    }
    for (size_t i = 0; i < rest.keys.size(); ++i) {
      if (std::ranges::contains(type_.fields, rest.keys[i], &Field::name)) continue;
      object.keys.push_back(std::move(rest.keys[i]));
      object.items.push_back(std::move(rest.items[i]));
    }
    return object;
  }

  ArrayPtr encoded_;
  ArrayPtr typed_;
  Type type_;
  BufferPtr offsets_;
  std::vector<ShreddedLevel> children_;
};

}  // namespace

bool HoldsVariants(const arrow::DataType& type) {
  if (type.id() != arrow::Type::STRUCT) return false;
  const auto& members = static_cast<const arrow::StructType&>(type);
  const auto metadata = members.GetFieldByName("metadata");
  const int values =
      (members.GetFieldIndex("value") >= 0 ? 1 : 0) + (members.GetFieldIndex("typed_value") >= 0 ? 1 : 0);
  return metadata && TypeFromArrow(*metadata) == Type{TypeId::kBinary} && values > 0 &&
         type.num_fields() == values + 1;
}

Result<VariantSource> StoredVariants(const ArrayPtr& array, const arrow::Field& source) {
  const int position =
      static_cast<const arrow::StructType&>(BareType(*source.type())).GetFieldIndex("metadata");
  const ArrayPtr metadata = TRY(ToPlain(
      static_cast<const arrow::StructArray&>(*TRY(Unwrapped(array))).field(position), {TypeId::kBinary}));
  return [metadata, top = TRY(ShreddedLevel::Make(array, source))](int64_t row) -> Result<Variant> {
    return TRY(top.At(row, static_cast<const arrow::BinaryArray&>(*metadata).GetView(row)))
        .value_or(Variant());
  };
}

}  // namespace bergy
