#include "maintain/row_moves.h"

#include <arrow/array.h>

namespace bergy {
namespace {

constexpr size_t kRunsPerPage = 65'536;

}  // namespace

int32_t RowMoves::NumberOf(const std::string& path) {
  const auto [number, is_new] = path_numbers_.try_emplace(path, paths_.size());
  if (is_new) paths_.push_back(path);
  return number->second;
}

Status RowMoves::Push(const Run& run) {
  if (runs_.size() == kRunsPerPage) {
    if (!spill_) spill_.emplace(TRY(Descriptor::Temporary(spill_folder_)));
    const std::string_view page(reinterpret_cast<const char*>(runs_.data()), kRunsPerPage * sizeof(Run));
    TRY(spill_->WriteAt(spilled_pages_++ * std::ssize(page), page));
    runs_.clear();
  }
  runs_.push_back(run);
  return {};
}

Status RowMoves::Add(const std::string& path, int64_t first_position, const arrow::Array& origins) {
  const int64_t* const numbers = static_cast<const arrow::Int64Array&>(origins).raw_values();
  const std::scoped_lock lock(mutex_);
  const int32_t number = NumberOf(path);
  for (int64_t row = 0; row < origins.length(); ++row) {
    if (row > 0 && numbers[row] == numbers[row - 1] + 1) {
      ++runs_.back().length;
    } else {
      TRY(Push({numbers[row], first_position + row, number, 1}));
    }
  }
  return {};
}

std::optional<RowMoves::Few> RowMoves::IfFew(size_t most_runs) {
  const std::scoped_lock lock(mutex_);
  if (spilled_pages_ > 0 || runs_.size() > most_runs) return std::nullopt;
  return Few{paths_, runs_};
}

Status RowMoves::AddAll(const Few& moves) {
  const std::scoped_lock lock(mutex_);
  for (Run run : moves.runs) {
    run.path = NumberOf(moves.paths.at(run.path));
    TRY(Push(run));
  }
  return {};
}

Result<std::map<std::string, Positions>> RowMoves::Follow(const std::map<int64_t, Positions>& old_positions) {
  std::map<std::string, Positions> moved;
  const auto follow = [&](const Run& run) {
    const int64_t file = run.origin >> kOriginPositionBits;
    const int64_t first = run.origin - (file << kOriginPositionBits);
    const auto found = old_positions.find(file);
    if (found == old_positions.end()) return;
    for (const int64_t position : found->second.Between(first, first + run.length))
      moved[paths_[run.path]].Add(run.position + position - first);
  };
  if (old_positions.empty()) return moved;
  const std::scoped_lock lock(mutex_);
  std::vector<Run> page(spilled_pages_ > 0 ? kRunsPerPage : 0);
  const std::span bytes(reinterpret_cast<char*>(page.data()), page.size() * sizeof(Run));
  for (int64_t number = 0; number < spilled_pages_; ++number) {
    TRY(spill_->ReadAt(number * std::ssize(bytes), bytes));
    std::ranges::for_each(page, follow);
  }
  std::ranges::for_each(runs_, follow);
  return moved;
}

}  // namespace bergy
