// How far a source has been read.
#pragma once

#include "base/error.h"
#include "bergy/options.h"

namespace bergy {

// In one file: so many records, which the hashes tell from others.
struct Cursor {
  int64_t records = 0;
  uint32_t first = 0;
  uint64_t all = 0;

  void Pass(uint64_t record_hash);
  bool operator==(const Cursor&) const = default;
};

// Of a folder. Files are numbered from 1 as their ends are reached, and one that grows gets a new number.
struct FinishedFile {
  int64_t first_number = 0;
  int64_t number = 0;
  uint32_t stamp = 0;     // Of its size and time.
  uint32_t identity = 0;  // What a rename keeps.
  Cursor cursor;
};

// A rollback does not take this back, so no number is given twice, and those that were undone are known.
struct FileList {
  std::map<uint64_t, FinishedFile> by_name;  // By a hash of it.
  int64_t highest = 0;
  std::map<int64_t, int64_t> undone;  // The numbers above each key, up to its value.
};

struct Position {
  Properties marks;  // What the commit records.
  FileList files;    // Too long to repeat in every snapshot.

  // Empty, or 0, for a mark that is not there.
  std::string Text(std::string_view key) const;
  int64_t Number(std::string_view key) const;
  Cursor cursor() const;
  void SetCursor(const Cursor& cursor);
};

// A JSON object, or empty for no marks.
std::string TextOfMarks(const Properties& marks);
std::string TextOfFiles(const FileList& files);
Result<Position> ParsePosition(std::string_view marks, std::string_view files);

}  // namespace bergy
