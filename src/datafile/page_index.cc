#include "datafile/page_index.h"

#include <parquet/page_index.h>

#include <algorithm>
#include <ranges>
#include <set>

#include "datafile/parquet_statistics.h"

namespace bergy {
namespace {

struct IndexedPage {
  RowRange rows;
  ByteRange bytes;
  ColumnRange values;
};

// Nothing if it is absent, or not in the file.
std::optional<ByteRange> RangeOfIndex(const std::optional<parquet::IndexLocation>& index,
                                      const InputFile& input) {
  if (!index || index->offset <= 0 || index->length <= 0 || index->offset > input.size() - index->length)
    return std::nullopt;
  return ByteRange{index->offset, index->offset + index->length};
}

// Lets an object store fetch them together.
std::shared_ptr<void> WillReadIndexes(const ParquetFile& file, int row_group, std::span<const int> leaves,
                                      bool with_bounds) {
  const auto group = file.metadata().RowGroup(row_group);
  std::vector<ByteRange> ranges;
  for (const int leaf : leaves) {
    const auto chunk = group->ColumnChunk(leaf);
    for (const auto& index :
         {chunk->GetOffsetIndexLocation(), with_bounds ? chunk->GetColumnIndexLocation() : std::nullopt}) {
      if (const auto range = RangeOfIndex(index, file.input())) ranges.push_back(*range);
    }
  }
  return file.input().WillRead(ranges);
}

// None if the column has no index, or one that does not fit it: the pages themselves say where they are.
Result<std::vector<IndexedPage>> PagesOf(const ParquetFile& file, const parquet::RowGroupMetaData& group,
                                         int leaf) {
  const auto chunk = group.ColumnChunk(leaf);
  const std::optional<ByteRange> place = RangeOfIndex(chunk->GetOffsetIndexLocation(), file.input());
  if (!place || group.schema()->Column(leaf)->max_repetition_level() > 0) return {};
  const std::string bytes = TRY(ReadRange(file.input(), place->begin, place->end - place->begin));
  const auto index = parquet::OffsetIndex::Make(bytes.data(), bytes.size(), parquet::ReaderProperties());
  std::vector<IndexedPage> pages;
  ByteRange rest = BytesOfChunk(*chunk, file.input());
  for (const parquet::PageLocation& page : index->page_locations()) {
    const bool follows = pages.empty()
                             ? page.first_row_index == 0
                             : page.first_row_index > pages.back().rows.begin && page.offset == rest.begin;
    if (!follows || page.first_row_index >= group.num_rows() || page.offset < rest.begin ||
        page.compressed_page_size <= 0 || page.offset > rest.end - page.compressed_page_size)
      return {};
    if (!pages.empty()) pages.back().rows.end = page.first_row_index;
    rest.begin = page.offset + page.compressed_page_size;
    pages.push_back({{page.first_row_index, group.num_rows()}, {page.offset, rest.begin}});
  }
  return pages;
}

// The same with what each page holds, or none.
Result<std::vector<IndexedPage>> PagesWithBounds(const ParquetFile& file,
                                                 const parquet::RowGroupMetaData& group, int leaf,
                                                 const Type& type) {
  const auto chunk = group.ColumnChunk(leaf);
  const std::optional<ByteRange> place = RangeOfIndex(chunk->GetColumnIndexLocation(), file.input());
  // The library knows which writers ordered which types wrongly, and says so only of a chunk's statistics.
  if (!place || !chunk->is_stats_set()) return {};
  std::vector<IndexedPage> pages = TRY(PagesOf(file, group, leaf));
  if (pages.empty()) return pages;
  const parquet::ColumnDescriptor& column = *group.schema()->Column(leaf);
  const std::string bytes = TRY(ReadRange(file.input(), place->begin, place->end - place->begin));
  const auto index =
      parquet::ColumnIndex::Make(column, bytes.data(), bytes.size(), parquet::ReaderProperties());
  if (index->null_pages().size() != pages.size()) return {};
  for (size_t i = 0; i < pages.size(); ++i) {
    const int64_t nulls = index->has_null_counts() ? index->null_counts().at(i) : -1;
    ColumnRange& values = pages[i].values;
    if (index->null_pages()[i]) {
      // Some writers call a page null when they have no statistics of it.
      values.may_have_value = values.may_have_nan = nulls != pages[i].rows.size();
    } else {
      values =
          RangeBetween(index->encoded_min_values().at(i), index->encoded_max_values().at(i), column, type);
      values.may_have_null = nulls != 0;
    }
  }
  return pages;
}

void CollectPredicates(const Filter& filter, std::vector<const Filter*>& predicates) {
  if (filter.is_predicate()) predicates.push_back(&filter);
  for (const Filter& child : filter.children) CollectPredicates(child, predicates);
}

template <typename Range>
void Extend(std::vector<Range>& ranges, const Range& more) {
  if (!ranges.empty() && ranges.back().end == more.begin) {
    ranges.back().end = more.end;
  } else {
    ranges.push_back(more);
  }
}

ChosenPages PagesWith(const RowRanges& wanted, std::span<const IndexedPage> pages, int64_t chunk_start) {
  ChosenPages chosen;
  if (chunk_start < pages[0].bytes.begin) chosen.bytes.push_back({chunk_start, pages[0].bytes.begin});
  int64_t rows_left_out = 0;
  auto page = pages.begin();
  for (const RowRange& range : wanted) {
    for (; page != pages.end() && page->rows.begin < range.end; ++page) {
      if (page->rows.end <= range.begin) {
        rows_left_out += page->rows.size();
      } else {
        Extend(chosen.bytes, page->bytes);
        chosen.page_rows.push_back(page->rows.size());
      }
    }
    chosen.wanted.push_back({range.begin - rows_left_out, range.end - rows_left_out});
  }
  return chosen;
}

}  // namespace

Result<RowRanges> RowsByPageBounds(const Filter& filter, const ParquetFile& file, int row_group) {
  const auto group = file.metadata().RowGroup(row_group);
  std::vector<const Filter*> predicates;
  CollectPredicates(filter, predicates);
  std::map<int, const Filter*> by_leaf;
  for (const Filter* predicate : predicates) {
    const std::optional<int> leaf = file.LeafWithId(predicate->field_id);
    if (leaf && !IsNested(predicate->type.id)) by_leaf.emplace(*leaf, predicate);
  }
  const auto fetching =
      WillReadIndexes(file, row_group, std::vector(std::from_range, std::views::keys(by_leaf)),
                      /*with_bounds=*/true);
  std::map<int, std::vector<IndexedPage>> by_field;
  // Between two of these, no column begins a page.
  std::set<int64_t> ends = {group->num_rows()};
  for (const auto& [leaf, predicate] : by_leaf) {
    by_field[predicate->field_id] = TRY(PagesWithBounds(file, *group, leaf, predicate->type));
    for (const IndexedPage& page : by_field[predicate->field_id]) ends.insert(page.rows.end);
  }

  RowRanges kept;
  int64_t begin = 0;
  for (const int64_t end : ends) {
    const Match match = EvaluateWith(filter, [&](const Filter& predicate) {
      const std::vector<IndexedPage>& pages = by_field[predicate.field_id];
      const auto page =
          std::ranges::lower_bound(pages, end, {}, [](const auto& each) { return each.rows.end; });
      return page == pages.end() ? Match::kSome : Evaluate(predicate, page->values);
    });
    if (match != Match::kNone) Extend(kept, {begin, end});
    begin = end;
  }
  return kept;
}

Result<std::map<int, ChosenPages>> ChoosePages(const ParquetFile& file, int row_group,
                                               std::span<const int> leaves, const RowRanges& wanted) {
  const auto group = file.metadata().RowGroup(row_group);
  const auto fetching = WillReadIndexes(file, row_group, leaves, /*with_bounds=*/false);
  std::map<int, ChosenPages> chosen;
  for (const int leaf : leaves) {
    const std::vector<IndexedPage> pages = TRY(PagesOf(file, *group, leaf));
    if (!pages.empty()) chosen[leaf] = PagesWith(wanted, pages, StartOfChunk(*group->ColumnChunk(leaf)));
  }
  return chosen;
}

}  // namespace bergy
