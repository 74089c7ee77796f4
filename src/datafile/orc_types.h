// Iceberg's types as ORC's, and back.
#pragma once

#include <memory>
#include "schema/types.h"

namespace orc {
class Type;
}

namespace bergy {

// A struct of the fields, with their ids. Those of type unknown are left out.
Result<std::unique_ptr<orc::Type>> OrcSchemaOf(std::span<const Field> fields);

// An id that the file lacks is -1. A variant comes as the struct that holds it.
Result<Field> FieldFromOrc(const orc::Type& type, const std::string& name);
int OrcFieldId(const orc::Type& type);

}  // namespace bergy
