// Finding where a query names tables, without parsing the rest of it.
#pragma once

#include "sql/rewrite.h"

namespace bergy {

// One SELECT, without those nested in it.
struct SelectScope {
  std::vector<size_t> tables;  // Where each name starts that is not a CTE's. Table functions and files count.
  std::vector<size_t> stars;   // Each * of the select list.
  bool has_natural_join = false;
  bool has_select = false;
  std::optional<size_t> bare_from;  // The FROM of a query with no SELECT, which means SELECT *.
};

std::vector<SelectScope> FindSelectScopes(const Rewrite& query);

// The alias at this place, after a table, if there is one.
std::optional<std::string> AliasAt(const Rewrite& query, size_t at);

}  // namespace bergy
