// Changes to a table's columns. None rewrites a file, since files know columns by id.
//
// A column is named as in SQL: "id", "origin.lat", "stops.element.city", "fares.value.tax", "`odd.name`".
#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>
#include "bergy/schema.h"

namespace bergy {

// Among a column's siblings. The default is last.
struct ColumnPlace {
  bool first = false;
  std::string after;  // A sibling's own name.
};

namespace change {

// A required column needs an initial default, which needs format 3.
struct AddColumn {
  std::string parent;  // Empty for a top-level column.
  Field field;         // Ids are assigned afresh.
  ColumnPlace place;
};
struct DropColumn {
  std::string column;
};
struct RenameColumn {
  std::string column;
  std::string name;
};
struct MoveColumn {
  std::string column;
  ColumnPlace place;
};
// int to long, float to double, a decimal to more digits; in format 3 also date to timestamp, and unknown
// to anything.
struct SetType {
  std::string column;
  Type type;
};
// Making a column required reads it, to see that it holds no null.
struct SetRequired {
  std::string column;
  bool required = true;
};
struct SetComment {
  std::string column;
  std::string comment;
};
// For new rows only.
struct SetDefault {
  std::string column;
  std::string json;  // As Field::write_default.
};
struct SetIdentifierFields {
  std::vector<std::string> columns;
};
// Adds, as optional, the columns and members that the table lacks, and widens those that are wider here.
struct UnionByName {
  Schema schema;
};

}  // namespace change

using SchemaChange =
    std::variant<change::AddColumn, change::DropColumn, change::RenameColumn, change::MoveColumn,
                 change::SetType, change::SetRequired, change::SetComment, change::SetDefault,
                 change::SetIdentifierFields, change::UnionByName>;

}  // namespace bergy
