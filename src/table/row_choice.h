// Some rows of a table, chosen without SQL: to remove them, and to tell whether new files have any.
#pragma once

#include "table/row_change.h"

namespace bergy {

struct RowChoice {
  Filter filter;
  // The rest may be empty. `picks` gets batches that start with `columns`, and says for each row whether it
  // is one of those chosen among the rows that the filter keeps.
  std::vector<Field> columns;
  std::function<Result<std::vector<bool>>(const arrow::RecordBatch& batch)> picks;
  // What is known of a file without reading it.
  std::function<Match(const DataFile& file)> of_file;
};

// Makes the choice the change's read set.
void DependOn(RowChange& change, const RowChoice& choice);

// Does that too. `on_removed` may be empty; its batches have `more` after the
// choice's columns.
Status RemoveChosen(RowChange& change, const RowChoice& choice, const std::vector<Field>& more = {},
                    const std::function<Status(const arrow::RecordBatch& batch,
                                               const std::vector<bool>& picked)>& on_removed = {});

}  // namespace bergy
