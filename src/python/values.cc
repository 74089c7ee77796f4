// Arrow's values as Python's, so that no other package is needed to look at rows.
#include <arrow/array.h>
#include <arrow/extension_type.h>
#include <arrow/util/key_value_metadata.h>

#include <format>
#include <set>

#include "python/streams.h"

namespace bergy::python {
namespace {

using Cell = std::function<nb::object(int64_t row)>;

Cell CellsOf(const arrow::Array& array, const arrow::Field& field);

template <typename Array, typename Convert>
Cell Converted(const arrow::Array& array, const Convert& convert) {
  return [&typed = static_cast<const Array&>(array), convert](int64_t row) -> nb::object {
    return convert(typed.GetView(row));
  };
}

template <typename Array>
Cell Numbers(const arrow::Array& array) {
  return Converted<Array>(array, [](auto number) { return nb::cast(number); });
}

nb::object BytesOf(std::string_view bytes) { return nb::bytes(bytes.data(), bytes.size()); }

Cell Uuids(const arrow::Array& array) {
  return Converted<arrow::FixedSizeBinaryArray>(
      array, [make = nb::getattr(nb::module_::import_("uuid"), "UUID")](std::string_view bytes) {
        return make(nb::arg("bytes") = BytesOf(bytes));
      });
}

void CheckYear(int64_t days, const std::string& column) {
  // 0001-01-01 and 9999-12-31.
  if (days >= -719'162 && days <= 2'932'896) return;
  Raise(
      {ErrorKind::kUnsupported,
       std::format("column {} has a year outside 1 to 9999, which Python's dates cannot hold; use to_arrow()",
                   column)});
}

// Dates, times and timestamps, as so many microseconds after the start of 1970.
Cell Moments(const arrow::Array& array, const arrow::Field& field) {
  const arrow::DataType& type = *array.type();
  const nb::module_ module = nb::module_::import_("datetime");
  const nb::object span = module.attr("timedelta");
  if (type.id() == arrow::Type::DATE32)
    return Converted<arrow::Date32Array>(
        array, [span, start = module.attr("date")(1970, 1, 1), name = field.name()](int days) {
          CheckYear(days, name);
          return start + span(days);
        });
  const auto* timestamp = dynamic_cast<const arrow::TimestampType*>(&type);
  const bool has_zone = timestamp != nullptr && !timestamp->timezone().empty();
  const nb::object start = module.attr("datetime")(
      1970, 1, 1, nb::arg("tzinfo") = has_zone ? nb::getattr(module, "UTC") : nb::none());
  const arrow::TimeUnit::type unit =
      timestamp != nullptr ? timestamp->unit() : static_cast<const arrow::TimeType&>(type).unit();
  const int64_t per_second = std::array{1, 1000, 1'000'000, 1'000'000'000}.at(unit);
  return [=, ticks = array.data()->GetValues<int64_t>(1), name = field.name()](int64_t row) {
    const int64_t nanos = ticks[row] % per_second * (1'000'000'000 / per_second);
    if (nanos % 1000 != 0)
      Raise({ErrorKind::kUnsupported,
             std::format("column {} has nanoseconds, which a datetime cannot hold; use to_arrow()", name)});
    const int64_t per_day = per_second * 86'400;
    if (timestamp == nullptr && ticks[row] == per_day)
      Raise({ErrorKind::kUnsupported,
             std::format("column {} has the time 24:00, which Python lacks; cast it to VARCHAR", name)});
    CheckYear((ticks[row] / per_day) - (ticks[row] % per_day < 0 ? 1 : 0), name);
    const nb::object moment = start + span(0, ticks[row] / per_second, nanos / 1000);
    return timestamp != nullptr ? moment : moment.attr("time")();
  };
}

template <typename Array>
Cell Lists(const arrow::Array& array) {
  const auto& lists = static_cast<const Array&>(array);
  return [&lists, elements = CellsOf(*lists.values(), *lists.type()->field(0))](int64_t row) {
    nb::list list;
    for (int64_t i = 0; i < lists.value_length(row); ++i) list.append(elements(lists.value_offset(row) + i));
    return list;
  };
}

// As pairs, since a key may be one that a dict cannot have.
Cell Maps(const arrow::MapArray& maps) {
  const arrow::MapType& type = *maps.map_type();
  return [&maps, keys = CellsOf(*maps.keys(), *type.key_field()),
          items = CellsOf(*maps.items(), *type.item_field())](int64_t row) {
    nb::list pairs;
    for (int64_t i = maps.value_offset(row); i < maps.value_offset(row + 1); ++i)
      pairs.append(nb::make_tuple(keys(i), items(i)));
    return pairs;
  };
}

Cell Structs(const arrow::StructArray& structs) {
  std::vector<std::pair<nb::object, Cell>> members;
  for (const auto& field : structs.type()->fields())
    members.emplace_back(Text(field->name()),
                         CellsOf(*structs.field(static_cast<int>(members.size())), *field));
  // The members of SQL's (1, 2) have no names, and a dict would keep only the last.
  std::set<std::string> names;
  for (const auto& field : structs.type()->fields()) names.insert(field->name());
  if (names.size() < members.size())
    return [members](int64_t row) {
      nb::list values;
      for (const auto& member : members) values.append(member.second(row));
      return nb::tuple(values);
    };
  return [members](int64_t row) {
    const nb::dict dict;
    for (const auto& [name, cells] : members) dict[name] = cells(row);
    return dict;
  };
}

Cell ValidCellsOf(const arrow::Array& array, const arrow::Field& field) {
  using enum arrow::Type::type;
  switch (array.type_id()) {
    case NA: return nullptr;
    case BOOL: return Numbers<arrow::BooleanArray>(array);
    case INT8: return Numbers<arrow::Int8Array>(array);
    case INT16: return Numbers<arrow::Int16Array>(array);
    case INT32: return Numbers<arrow::Int32Array>(array);
    case INT64: return Numbers<arrow::Int64Array>(array);
    case UINT8: return Numbers<arrow::UInt8Array>(array);
    case UINT16: return Numbers<arrow::UInt16Array>(array);
    case UINT32: return Numbers<arrow::UInt32Array>(array);
    case UINT64: return Numbers<arrow::UInt64Array>(array);
    case FLOAT: return Numbers<arrow::FloatArray>(array);
    case DOUBLE: return Numbers<arrow::DoubleArray>(array);
    case STRING: return Converted<arrow::StringArray>(array, &Text);
    case LARGE_STRING: return Converted<arrow::LargeStringArray>(array, &Text);
    case BINARY: return Converted<arrow::BinaryArray>(array, &BytesOf);
    case LARGE_BINARY: return Converted<arrow::LargeBinaryArray>(array, &BytesOf);
    case FIXED_SIZE_BINARY: {
      const Result<Schema> column = SchemaFromArrow(arrow::Schema({field.Copy()}));
      const bool is_uuid = column && column->fields[0].type.id == TypeId::kUuid;
      return is_uuid ? Uuids(array) : Converted<arrow::FixedSizeBinaryArray>(array, &BytesOf);
    }
    case DECIMAL128:
      return [&decimals = static_cast<const arrow::Decimal128Array&>(array),
              make = nb::getattr(nb::module_::import_("decimal"), "Decimal")](int64_t row) {
        return make(decimals.FormatValue(row));
      };
    case DATE32:
    case TIME64:
    case TIMESTAMP: return Moments(array, field);
    case LIST: return Lists<arrow::ListArray>(array);
    case LARGE_LIST: return Lists<arrow::LargeListArray>(array);
    case FIXED_SIZE_LIST: return Lists<arrow::FixedSizeListArray>(array);
    case MAP: return Maps(static_cast<const arrow::MapArray&>(array));
    case STRUCT: return Structs(static_cast<const arrow::StructArray&>(array));
    case EXTENSION: return CellsOf(*static_cast<const arrow::ExtensionArray&>(array).storage(), field);
    case DICTIONARY: {
      const auto& coded = static_cast<const arrow::DictionaryArray&>(array);
      return [&coded, values = CellsOf(*coded.dictionary(), field)](int64_t row) {
        return values(coded.GetValueIndex(row));
      };
    }
    default:
      Raise({ErrorKind::kUnsupported,
             std::format("column {} is of the type {}, which Python lacks; use to_arrow()", field.name(),
                         array.type()->ToString())});
  }
}

// The array must outlive the result. An array keeps its children alive.
Cell CellsOf(const arrow::Array& array, const arrow::Field& field) {
  return [&array, valid = ValidCellsOf(array, field)](int64_t row) {
    return array.IsNull(row) ? nb::none() : valid(row);
  };
}

}  // namespace

nb::list ValuesOf(const arrow::Array& array, const arrow::Field& field) {
  const Cell cells = CellsOf(array, field);
  nb::list values;
  for (int64_t row = 0; row < array.length(); ++row) values.append(cells(row));
  return values;
}

}  // namespace bergy::python
