#include "load/byte_stream.h"

#include <arrow/util/compression.h>
#include <lzma.h>
#include <poll.h>
#include <unistd.h>

#include <cerrno>

#include "columns/batches.h"

namespace bergy {
namespace {

struct InflateStep {
  size_t taken = 0;
  size_t given = 0;
  bool is_complete = false;  // The input could end here.
};
using Inflater = std::function<Result<InflateStep>(std::string_view in, std::string& out)>;

Result<Inflater> ArrowInflater(arrow::Compression::type type) {
  const std::shared_ptr codec = TRY(FromArrow(arrow::util::Codec::Create(type)));
  return [codec, state = TRY(FromArrow(codec->MakeDecompressor()))](std::string_view in,
                                                                    std::string& out) -> Result<InflateStep> {
    if (state->IsFinished() && in.empty()) return InflateStep{.is_complete = true};
    // Files that were joined with cat hold one stream after another.
    if (state->IsFinished()) TRY(FromArrow(state->Reset()));
    const auto done =
        TRY(FromArrow(state->Decompress(std::ssize(in), reinterpret_cast<const uint8_t*>(in.data()),
                                        std::ssize(out), reinterpret_cast<uint8_t*>(out.data()))));
    return InflateStep{static_cast<size_t>(done.bytes_read), static_cast<size_t>(done.bytes_written),
                       state->IsFinished()};
  };
}

Result<Inflater> XzInflater() {
  struct State {
    State() = default;
    State(const State&) = delete;
    State& operator=(const State&) = delete;
    ~State() { lzma_end(&stream); }

    lzma_stream stream = LZMA_STREAM_INIT;
    bool is_finished = true;
  };
  return [state = std::make_shared<State>()](std::string_view in, std::string& out) -> Result<InflateStep> {
    constexpr uint64_t kMostMemory = 1 << 30;
    if (state->is_finished && in.empty()) return InflateStep{.is_complete = true};
    lzma_stream& stream = state->stream;
    if (state->is_finished && lzma_stream_decoder(&stream, kMostMemory, 0) != LZMA_OK)
      return IoError("out of memory");
    stream.next_in = reinterpret_cast<const uint8_t*>(in.data());
    stream.avail_in = in.size();
    stream.next_out = reinterpret_cast<uint8_t*>(out.data());
    stream.avail_out = out.size();
    const lzma_ret outcome = lzma_code(&stream, LZMA_RUN);
    if (outcome != LZMA_OK && outcome != LZMA_STREAM_END && outcome != LZMA_BUF_ERROR)
      return Corrupt("liblzma gives error {}", static_cast<int>(outcome));
    state->is_finished = outcome == LZMA_STREAM_END;
    return InflateStep{in.size() - stream.avail_in, out.size() - stream.avail_out, state->is_finished};
  };
}

Result<Inflated> InflatedBy(Result<Inflater> made, const std::string& name, ByteStream bytes) {
  return Inflated{[inflater = TRY(std::move(made)), bytes = std::move(bytes), name, pending = std::string(),
                   taken = size_t{0}]() mutable -> Result<std::string> {
                    std::string out(kChunkBytes, '\0');
                    while (true) {
                      const Result<InflateStep> step = inflater(std::string_view(pending).substr(taken), out);
                      if (!step) return Corrupt("the {} data is damaged: {}", name, step.error().message);
                      taken += step->taken;
                      if (step->given > 0) return out.erase(step->given);
                      if (step->taken > 0) continue;
                      const std::string more = TRY(bytes());
                      if (more.empty() && step->is_complete) return "";
                      if (more.empty())
                        return Corrupt("the {} data ends early; is the file cut short?", name);
                      pending.erase(0, std::exchange(taken, 0)).append(more);
                    }
                  },
                  name};
}

}  // namespace

ByteStream BytesOfFile(std::shared_ptr<InputFile> file) {
  return [file = std::move(file), position = int64_t{0}]() mutable {
    const int64_t length = std::min<int64_t>(kChunkBytes, file->size() - position);
    return ReadRange(*file, std::exchange(position, position + length), length);
  };
}

ByteStream BytesOfDescriptor(std::shared_ptr<Descriptor> file, std::function<Status()> goes_on) {
  return [file = std::move(file), goes_on = std::move(goes_on),
          buffer = std::string(kChunkBytes, '\0')]() mutable -> Result<std::string> {
    constexpr int kPatienceMs = 50;
    while (true) {
      TRY(goes_on());
      pollfd waiting{.fd = file->fd(), .events = POLLIN};
      if (poll(&waiting, 1, kPatienceMs) <= 0) continue;
      const ssize_t count = read(file->fd(), buffer.data(), buffer.size());
      if (count >= 0) return buffer.substr(0, count);
      if (errno != EINTR && errno != EAGAIN) return SystemFailure("read", file->path());
    }
  };
}

ByteStream WithStart(std::string start, ByteStream rest) {
  return [start = std::move(start), rest = std::move(rest)]() mutable {
    return start.empty() ? rest() : std::exchange(start, {});
  };
}

Result<Inflated> Inflate(ByteStream bytes) {
  constexpr size_t kLongestMagic = 10;
  std::string start;
  while (start.size() < kLongestMagic && !start.contains('\n')) {
    const std::string more = TRY(bytes());
    // A terminal gives its end only once.
    if (more.empty()) bytes = [] { return ""; };
    if (more.empty()) break;
    start += more;
  }
  const std::string magic = start.substr(0, kLongestMagic);
  bytes = WithStart(std::move(start), std::move(bytes));
  using Kind = arrow::Compression;
  if (magic.starts_with("\x1F\x8B")) return InflatedBy(ArrowInflater(Kind::GZIP), "gzip", bytes);
  if (magic.starts_with("\x28\xB5\x2F\xFD") || magic.starts_with("P*M\x18"))
    return InflatedBy(ArrowInflater(Kind::ZSTD), "zstd", bytes);
  if (magic.starts_with("\x04\x22\x4D\x18")) return InflatedBy(ArrowInflater(Kind::LZ4_FRAME), "lz4", bytes);
  if (magic.starts_with("\xFD\x37zXZ")) return InflatedBy(XzInflater(), "xz", bytes);
  if (magic.starts_with("BZh") && magic.ends_with("1AY&SY"))
    return InflatedBy(ArrowInflater(Kind::BZ2), "bzip2", bytes);
  return Inflated{std::move(bytes)};
}

Result<std::shared_ptr<InputFile>> CopyToTemporary(const ByteStream& bytes, const Context& context) {
  Descriptor copy = TRY(Descriptor::Temporary(context.spill_folder));
  for (int64_t size = 0;;) {
    TRY(context.CheckCancelled());
    const std::string more = TRY(bytes());
    if (more.empty()) return InputFileOf(std::move(copy), size);
    TRY(copy.WriteAt(size, more));
    size += std::ssize(more);
  }
}

}  // namespace bergy
