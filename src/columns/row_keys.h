// Rows as byte strings that compare as the rows sort, for grouping, sorting and looking up alike.
#pragma once

#include "columns/batches.h"
#include "schema/layout.h"
#include "schema/sort_key.h"

namespace bergy {

// The keys of a list of transformed columns.
class RowKeys {
 public:
  // Fails for a transform that bergy does not know, or a column that the schema lacks.
  static Result<RowKeys> Make(std::span<const SortField> fields, const Schema& schema);
  static Result<RowKeys> OfColumns(std::span<const int> ids, const Schema& schema);
  static Result<RowKeys> OfPartitions(const PartitionSpec& spec, const Schema& schema);

  bool empty() const { return parts_.empty(); }
  // Spark sorts so. By the spec, -0.0 comes first.
  void TakeZerosAsEqual() { are_zeros_equal_ = true; }

  // The same keys over one batch of the schema's plain columns. It must not outlive them.
  class OfBatch {
   public:
    void Append(int64_t row, std::string& key) const;
    // Calls `visit(row, key)` for each row, until it returns an error.
    template <typename Visit>
    Status ForEach(const Visit& visit) const {
      std::string key;
      for (int64_t row = 0; row < rows_; ++row) {
        key.clear();
        Append(row, key);
        TRY(visit(row, key));
      }
      return {};
    }
    PartitionValues Values(int64_t row) const;
    // If the key is made of just one column of ints or dates, with no nulls: that column. Else null.
    const int32_t* OnlyInts() const;

   private:
    friend class RowKeys;
    Value Transformed(size_t part, int64_t row) const;

    const RowKeys* keys_ = nullptr;
    int64_t rows_ = 0;
    std::vector<ArrayPtr> columns_;
    // Of a column of 64-bit numbers that needs no more than a copy.
    std::vector<const int64_t*> plain_numbers_;
  };

  Result<OfBatch> Over(const arrow::RecordBatch& batch) const;

 private:
  struct Part {
    SortField field;
    Type type;
    std::vector<int> positions;  // Empty for a void transform, whose column may be gone.
  };

  std::vector<Part> parts_;
  bool are_zeros_equal_ = false;
};

}  // namespace bergy
