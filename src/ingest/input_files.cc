#include "ingest/input_files.h"

#include <fcntl.h>
#include <glob.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <set>

#include "base/text.h"
#include "ingest/text_input.h"
#include "storage/descriptor.h"
#include "storage/location.h"

namespace bergy {
namespace {

Result<std::shared_ptr<InputFile>> CopyToTemporary(const std::string& path, const Context& context) {
  const Descriptor source =
      path == "-" ? Descriptor(dup(STDIN_FILENO), "standard input") : TRY(Descriptor::Open(path, O_RDONLY));
  Descriptor copy = TRY(Descriptor::Temporary(context.spill_folder));
  std::string buffer(1 << 20, '\0');
  for (int64_t size = 0;;) {
    TRY(context.CheckCancelled());
    const ssize_t count = read(source.fd(), buffer.data(), buffer.size());
    if (count == 0) return InputFileOf(std::move(copy), size);
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) return SystemFailure("read", source.path());
    TRY(copy.WriteAt(size, std::string_view(buffer).substr(0, count)));
    size += count;
  }
}

Result<std::vector<std::string>> FilesInFolder(const std::string& folder) {
  std::vector<std::string> files;
  for (const ListedFile& file : TRY(MakeLocalStorage(false)->List(folder))) {
    const std::string within = PathWithin(file.location, folder).value_or("");
    // Such as _SUCCESS and .crc files, which Spark leaves beside its data.
    if (within.contains("/.") || within.contains("/_")) continue;
    if (within.contains(".metadata.json")) {
      return Invalid(
          "{} holds an Iceberg table, whose files are not all current; read it with iceberg_scan() in SQL",
          folder);
    }
    if (ParentOf(within).contains('=')) {
      return Unsupported(
          "{} has Hive-style folders such as {}, whose values are not in the files and would be lost; "
          "use SQL: CREATE TABLE … AS SELECT * FROM '{}/**/*.parquet'",
          folder, ParentOf(within).substr(1), folder);
    }
    files.push_back(file.location);
  }
  if (files.empty()) return NotFound("the folder {} has no files", folder);
  std::ranges::sort(files);
  return files;
}

Result<std::vector<std::string>> Expand(const std::string& given) {
  const std::optional<std::string> path = LocalPath(given);
  if (!path) return Unsupported("{}: loading from {}: is not supported yet", given, SchemeOf(given));
  std::error_code error;
  if (std::filesystem::is_directory(*path, error)) return FilesInFolder(*path);
  if (std::filesystem::exists(*path, error) || path->find_first_of("*?[") == std::string::npos)
    return std::vector{*path};
  glob_t found{};
  const std::unique_ptr<glob_t, void (*)(glob_t*)> owner(&found, globfree);
  if (glob(path->c_str(), 0, nullptr, &found) != 0) return NotFound("no file matches {}", given);
  std::vector<std::string> files;
  for (const char* match : std::span(found.gl_pathv, found.gl_pathc)) {
    files.append_range(std::filesystem::is_directory(match, error) ? TRY(FilesInFolder(match))
                                                                   : std::vector<std::string>{match});
  }
  return files;
}

Result<InputFormat> FormatOf(const std::string& name, const std::shared_ptr<InputFile>& file,
                             const std::string& chosen) {
  if (chosen == "parquet") return InputFormat::kParquet;
  if (chosen == "csv" || chosen == "tsv") return InputFormat::kCsv;
  if (chosen == "json" || chosen == "jsonl") return InputFormat::kJson;
  if (!chosen.empty())
    return Invalid("the input format must be parquet, csv or json, not {}", Excerpt(chosen));

  const std::string start = TRY(ReadRange(*file, 0, std::min<int64_t>(file->size(), 4)));
  const std::string lower = Lower(FileNameOf(name));
  if (start == "PAR1" || start == "PARE" || lower.ends_with(".parquet")) return InputFormat::kParquet;
  if (start == "Obj\x01" || lower.ends_with(".orc") || start == "ARRO")
    return Unsupported("only Parquet, CSV and JSON can be loaded, and this is Avro, ORC or Arrow");
  if (start == "PK\x03\x04" || start == "\xD0\xCF\x11\xE0")
    return Unsupported("this is a zip archive or an Excel workbook; unpack it, or save it as CSV");
  if (lower.contains(".csv") || lower.contains(".tsv")) return InputFormat::kCsv;
  if (lower.contains(".json") || lower.contains(".ndjson")) return InputFormat::kJson;
  const std::string text = TRY(TRY(TextInput::Open(file, "")).Read());
  return Trim(text).starts_with('{') || Trim(text).starts_with('[') ? InputFormat::kJson : InputFormat::kCsv;
}

Result<Input> InputAt(const std::string& path, const std::string& format, const Context& context) {
  Input input{.name = path == "-" ? "standard input" : path};
  std::error_code error;
  if (path == "-" || std::filesystem::is_other(path, error)) {
    input.open = [copy = TRY(CopyToTemporary(path, context))] { return copy; };
  } else {
    input.open = [path] { return MakeLocalStorage(false)->Open(path); };
  }
  const std::shared_ptr<InputFile> file = TRY(input.open());
  input.size = file->size();
  input.format = TRY(At(input.name, FormatOf(path, file, Lower(format))));
  return input;
}

}  // namespace

Result<std::vector<Input>> FindInputs(const std::vector<std::string>& paths, const std::string& format,
                                      const Context& context) {
  if (paths.empty()) return Invalid("no file was given to load");
  std::vector<Input> inputs;
  std::set<std::string> seen;
  for (const std::string& given : paths) {
    for (const std::string& path : TRY(Expand(given))) {
      if (!seen.insert(CanonicalLocation(path)).second)
        context.Warn(path + " is given twice, and is loaded twice");
      inputs.push_back(TRY(InputAt(path, format, context)));
    }
  }
  return inputs;
}

}  // namespace bergy
