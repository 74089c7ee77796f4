#include "datafile/block_checksums.h"

#include <algorithm>
#include <deque>
#include <mutex>

#include "base/text.h"

namespace bergy {
namespace {

constexpr int64_t kCheckedBlockBytes = 32 << 10;
constexpr int64_t kBlockDigits = 8;

std::string DigitsOfBlock(std::string_view block) {
  return std::format("{:08x}", static_cast<uint32_t>(Checksum(block)));
}

class CheckedInput final : public InputFile {
 public:
  CheckedInput(std::shared_ptr<InputFile> input, int64_t covered, std::string_view digits)
      : input_(std::move(input)), covered_(covered), digits_(digits) {}

  int64_t size() const override { return input_->size(); }

  Status ReadAt(int64_t offset, std::span<char> out) const override {
    while (!out.empty() && offset < covered_) {
      const int64_t within = offset % kCheckedBlockBytes;
      const int64_t whole =
          std::min(std::ssize(out), covered_ - offset) / kCheckedBlockBytes * kCheckedBlockBytes;
      int64_t taken = whole;
      if (within == 0 && whole > 0) {
        TRY(ReadBlocks(offset, out.first(whole)));
      } else {
        const std::shared_ptr<const std::string> block = TRY(BlockAt(offset - within));
        taken = static_cast<int64_t>(block->copy(out.data(), out.size(), within));
      }
      offset += taken;
      out = out.subspan(taken);
    }
    return out.empty() ? Status() : input_->ReadAt(offset, out);
  }

  std::shared_ptr<void> WillRead(std::span<const ByteRange> wanted) const override {
    std::vector<ByteRange> ranges(std::from_range, wanted);
    for (auto& [begin, end] : ranges) {
      begin -= begin % kCheckedBlockBytes;
      end += kCheckedBlockBytes;
    }
    return input_->WillRead(ranges);
  }

 private:
  struct Block {
    int64_t start = 0;
    std::shared_ptr<const std::string> bytes;
  };

  Status ReadBlocks(int64_t start, std::span<char> out) const {
    TRY(input_->ReadAt(start, out));
    for (std::string_view rest(out); !rest.empty();) {
      const std::string_view block = rest.substr(0, kCheckedBlockBytes);
      if (digits_.compare(start / kCheckedBlockBytes * kBlockDigits, kBlockDigits, DigitsOfBlock(block)) != 0)
        return Corrupt("bytes {} to {} fail their checksum", start, start + std::ssize(block));
      rest.remove_prefix(block.size());
      start += std::ssize(block);
    }
    return {};
  }

  // One read of a column ends in the block where its next begins, so the last few are kept.
  Result<std::shared_ptr<const std::string>> BlockAt(int64_t start) const {
    constexpr size_t kMostKept = 64;
    std::unique_lock lock(mutex_);
    if (const auto kept = std::ranges::find(recent_, start, &Block::start); kept != recent_.end())
      return kept->bytes;
    lock.unlock();
    const auto bytes = std::make_shared<std::string>(std::min(kCheckedBlockBytes, covered_ - start), '\0');
    TRY(ReadBlocks(start, *bytes));
    lock.lock();
    if (recent_.size() == kMostKept) recent_.pop_front();
    return recent_.emplace_back(start, bytes).bytes;
  }

  std::shared_ptr<InputFile> input_;
  int64_t covered_;
  std::string digits_;
  mutable std::mutex mutex_;
  mutable std::deque<Block> recent_;
};

}  // namespace

void BlockChecksummer::Add(std::string_view bytes) {
  size_ += std::ssize(bytes);
  while (!bytes.empty()) {
    if (open_block_.empty() && std::ssize(bytes) >= kCheckedBlockBytes) {
      digits_ += DigitsOfBlock(bytes.substr(0, kCheckedBlockBytes));
      bytes.remove_prefix(kCheckedBlockBytes);
      continue;
    }
    const std::string_view piece = bytes.substr(0, kCheckedBlockBytes - open_block_.size());
    open_block_ += piece;
    bytes.remove_prefix(piece.size());
    if (std::ssize(open_block_) < kCheckedBlockBytes) return;
    digits_ += DigitsOfBlock(open_block_);
    open_block_.clear();
  }
}

std::string BlockChecksummer::ToString() const {
  return std::format("{}:{}{}", size_, digits_, open_block_.empty() ? "" : DigitsOfBlock(open_block_));
}

Result<std::shared_ptr<InputFile>> WithBlockChecksums(std::shared_ptr<InputFile> input,
                                                      std::string_view checksums) {
  const size_t colon = checksums.find(':');
  const int64_t covered = ParseNumber<int64_t>(checksums.substr(0, colon)).value_or(-1);
  const std::string_view digits = checksums.substr(colon + 1);
  if (covered < 0 || covered > input->size() ||
      std::ssize(digits) != (covered + kCheckedBlockBytes - 1) / kCheckedBlockBytes * kBlockDigits)
    return Corrupt("the file is not as long as its checksums say");
  return std::make_shared<CheckedInput>(std::move(input), covered, digits);
}

Result<uint64_t> ChecksumOfFile(const InputFile& input) {
  constexpr int64_t kPieceBytes = 1 << 20;
  RunningChecksum checksum;
  for (int64_t at = 0; at < input.size(); at += kPieceBytes)
    checksum.Add(TRY(ReadRange(input, at, std::min(kPieceBytes, input.size() - at))));
  return checksum.value();
}

}  // namespace bergy
