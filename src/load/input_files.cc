#include "load/input_files.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <glob.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <set>

#include "base/secrets.h"
#include "base/text.h"
#include "load/remote_inputs.h"
#include "load/text_input.h"
#include "storage/location.h"

namespace bergy {
namespace {

Result<std::vector<std::string>> FilesInFolder(const std::string& folder,
                                               Storage& storage = *MakeLocalStorage(false)) {
  std::vector<std::string> files;
  for (ListedFile& file : TRY(DataFilesIn(folder, storage))) files.push_back(std::move(file.location));
  if (files.empty()) return NotFound("the folder {} has no files", folder);
  return files;
}

std::vector<std::string> Matches(const std::string& pattern) {
  glob_t found{};
  const std::unique_ptr<glob_t, void (*)(glob_t*)> owner(&found, globfree);
  if (glob(pattern.c_str(), 0, nullptr, &found) != 0) return {};
  const std::span matches(found.gl_pathv, found.gl_pathc);
  return {matches.begin(), matches.end()};
}

// To glob, ** is only *.
Result<std::vector<std::string>> DeepMatches(const std::string& pattern, size_t stars) {
  const std::string last_part = pattern.substr(stars + std::string_view("**/").size());
  std::vector<std::string> files;
  for (const std::string& folder : Matches(stars == 0 ? "." : pattern.substr(0, stars - 1))) {
    for (const ListedFile& file : TRY(DataFilesIn(folder))) {
      bool matches = false;
      for (size_t at = folder.size(); at != std::string::npos; at = file.location.find('/', at + 1))
        matches |= fnmatch(last_part.c_str(), &file.location[at + 1],
                           last_part.contains("**") ? 0 : FNM_PATHNAME) == 0;
      if (matches) files.push_back(file.location);
    }
  }
  return files;
}

Result<std::vector<std::string>> ExpandInStore(const std::string& url, Storage& storage) {
  TRY(RefuseSecretIn(url));
  const size_t wildcard = url.find_first_of("*?[");
  if (wildcard == std::string::npos) {
    const Result<int64_t> size = url.ends_with('/') ? NotFound("") : storage.SizeOf(url);
    if (FailedWith(size, ErrorKind::kNotFound)) return FilesInFolder(url, storage);
    return size.transform([&](int64_t) { return std::vector{url}; });
  }
  std::vector<std::string> files = TRY(FilesInFolder(url.substr(0, url.rfind('/', wildcard)), storage));
  std::erase_if(files, [&](const std::string& file) { return !MatchesPattern(file, url); });
  if (files.empty()) return NotFound("no file matches {}", url);
  return files;
}

Result<std::vector<std::string>> Expand(const std::string& given, Storage& stores) {
  const std::optional<std::string> path = LocalPath(given);
  if (!path) return ExpandInStore(given, stores);
  std::error_code error;
  if (std::filesystem::is_directory(*path, error)) return FilesInFolder(*path);
  if (std::filesystem::exists(*path, error) || path->find_first_of("*?[") == std::string::npos)
    return std::vector{*path};
  const size_t stars = ("/" + *path).find("/**/");
  std::vector<std::string> files;
  for (const std::string& match :
       stars == std::string::npos ? Matches(*path) : TRY(DeepMatches(*path, stars)))
    files.append_range(std::filesystem::is_directory(match, error) ? TRY(FilesInFolder(match))
                                                                   : std::vector{match});
  if (files.empty()) return NotFound("no file matches {}", given);
  return files;
}

// `start` is without compression.
Result<InputFormat> FormatOf(const std::string& path, std::string start) {
  using enum InputFormat;
  const std::string name = Lower(FileNameOf(path));
  if (start.starts_with("PK\x03\x04") || start.starts_with("\xD0\xCF\x11\xE0"))
    return Unsupported("this is a zip archive or an Excel workbook; unpack it, or save it as CSV");
  if (start.starts_with("FEA1")) return Unsupported("this is Feather version 1; save it as version 2");
  // A header could start with the same letters.
  const bool is_binary =
      std::ranges::any_of(start.substr(0, 1024), [](char c) { return c >= 0 && c < '\t'; });
  if (((start.starts_with("PAR1") || start.starts_with("PARE")) && is_binary) || name.ends_with(".parquet"))
    return kParquet;
  if ((start.starts_with("ORC") && is_binary) || name.ends_with(".orc")) return kOrc;
  if (start.starts_with("Obj\x01") || name.ends_with(".avro")) return kAvro;
  if ((start.starts_with("ARROW1") && is_binary) || start.starts_with("\xFF\xFF\xFF\xFF")) return kArrow;
  if (name.contains(".csv") || name.contains(".tsv")) return kCsv;
  if (name.contains(".json") || name.contains(".ndjson")) return kJson;
  const std::string text =
      TRY(TextInput::Open(WithStart(std::move(start), [] { return ""; }), "")).Read().value_or("");
  // A log may start with a banner, or with half a line.
  return Trim(text).starts_with('{') || Trim(text).starts_with('[') || text.substr(0, 4096).contains("\n{\"")
             ? kJson
             : kCsv;
}

// A file of a typed format is read from its end too, so a compressed one is unpacked first.
Status Identify(Input& input, const std::string& format, const Context& context) {
  const Inflated content = TRY(Inflate(TRY(input.Bytes()())));
  const std::string start = TRY(content.bytes());
  const std::optional<InputFormat> chosen = TRY(FormatNamed(format));
  input.format = chosen ? *chosen : TRY(FormatOf(input.name, start));
  if (!IsText(input.format) && !content.compression.empty())
    input.open = [copy = TRY(CopyToTemporary(WithStart(start, content.bytes), context))] { return copy; };
  input.size = TRY(input.open())->size();
  input.memory_limit = context.memory_limit;
  return {};
}

}  // namespace

std::string_view NameOf(InputFormat format) {
  return std::array{"Parquet", "ORC", "Avro", "Arrow", "CSV", "JSON"}.at(static_cast<size_t>(format));
}

Result<std::optional<InputFormat>> FormatNamed(const std::string& name) {
  using enum InputFormat;
  if (name.empty()) return std::nullopt;
  if (EqualsIgnoreCase(name, "tsv")) return kCsv;
  if (EqualsIgnoreCase(name, "jsonl")) return kJson;
  for (const InputFormat format : {kParquet, kOrc, kAvro, kArrow, kCsv, kJson}) {
    if (EqualsIgnoreCase(name, NameOf(format))) return format;
  }
  return Invalid("the input format must be parquet, orc, avro, arrow, csv, tsv, json or jsonl, not {}",
                 Excerpt(name));
}

Result<std::shared_ptr<Descriptor>> OpenForReading(const std::string& path) {
  return std::make_shared<Descriptor>(path == "-" ? Descriptor(dup(STDIN_FILENO), "standard input")
                                                  : TRY(Descriptor::Open(path, O_RDONLY | O_NONBLOCK)));
}

bool IsTemporaryName(std::string_view path) {
  return std::ranges::any_of(std::array{".tmp", ".part", ".partial", ".crdownload"},
                             [&](const char* ending) { return path.ends_with(ending); });
}

Result<std::vector<ListedFile>> DataFilesIn(const std::string& folder, Storage& storage) {
  std::vector<ListedFile> files;
  for (const ListedFile& file : TRY(storage.List(folder))) {
    const std::string within = file.location.substr(JoinPath(folder, "").size() - 1);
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
    files.push_back(file);
  }
  std::ranges::sort(files, {}, &ListedFile::location);
  return files;
}

Result<Input> InputAt(const std::string& path, const std::string& format, const Context& context) {
  Input input{.name = path == "-" ? "standard input" : path};
  std::error_code error;
  if (path == "-" || std::filesystem::is_other(path, error)) {
    const ByteStream bytes =
        BytesOfDescriptor(TRY(OpenForReading(path)), [&] { return context.CheckCancelled(); });
    input.open = [copy = TRY(CopyToTemporary(bytes, context))] { return copy; };
  } else {
    input.open = [path] { return MakeLocalStorage(false)->Open(path); };
  }
  TRY(At(input.name, Identify(input, format, context)));
  return input;
}

Result<std::vector<Input>> FindInputs(const std::vector<std::string>& paths, const std::string& format,
                                      const std::shared_ptr<Storage>& stores, const Context& context) {
  if (paths.empty()) return Invalid("no file was given to load");
  std::vector<Input> inputs;
  std::set<std::string> seen;
  bool has_told_of_folders = false;
  for (const std::string& given : paths) {
    const std::vector<std::string> files = TRY(Expand(given, *stores));
    const auto remote = LocalPath(given) ? nullptr : std::make_shared<RemoteInputs>(stores, files, context);
    for (size_t i = 0; i < files.size(); ++i) {
      const std::string& path = files[i];
      if (!seen.insert(CanonicalLocation(path)).second)
        context.Warn(path + " is given twice, and is loaded twice");
      if (path != given && IsTemporaryName(path))
        context.Warn(path + " is loaded too, though by its name it may be unfinished");
      if (FileNameOf(ParentOf(path)).contains('=') && !std::exchange(has_told_of_folders, true))
        context.Warn(std::format("the value in the folder's name {} is not loaded; add_files and SQL take it",
                                 FileNameOf(ParentOf(path))));
      if (!remote) {
        inputs.push_back(TRY(InputAt(path, format, context)));
        continue;
      }
      inputs.push_back({.name = path, .open = [remote, i] { return remote->Open(i); }});
      TRY(At(path, Identify(inputs.back(), format, context)));
    }
  }
  return inputs;
}

}  // namespace bergy
