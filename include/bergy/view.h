// A stored query, which other engines on the same catalog can read too.
#pragma once

#include <string>
#include "bergy/options.h"
#include "bergy/schema.h"

namespace bergy {

struct View {
  std::string sql;
  std::string dialect = "bergy";  // Whose SQL it is.
  Schema schema;
  std::string default_namespace;  // Of the tables that the query names without one.
  Properties properties;
};

}  // namespace bergy
