// What the unit tests share.
#pragma once

#include <gmock/gmock.h>

#include <filesystem>
#include <fstream>
#include <random>
#include <stdexcept>

#include "base/text.h"
#include "base/tokens.h"
#include "base/world.h"
#include "commit/intents.h"
#include "sql/sql_types.h"

namespace bergy {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

template <typename T>
T Must(Result<T> result) {
  if (!result) throw std::runtime_error(result.error().message);
  return *std::move(result);
}

template <typename T>
std::string MessageOf(const Result<T>& result) {
  return result ? "no error" : result.error().message;
}

inline unsigned FromEnvironment(const char* name, unsigned otherwise) {
  const char* text = std::getenv(name);
  return text != nullptr ? ParseNumber<unsigned>(text).value() : otherwise;
}

class TemporaryFolder {
 public:
  TemporaryFolder() { std::filesystem::create_directories(path_); }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder() { std::filesystem::remove_all(path_); }

  const std::string& path() const { return path_; }
  std::string operator/(const std::string& name) const { return path_ + "/" + name; }

 private:
  std::string path_ =
      std::filesystem::canonical(std::filesystem::temp_directory_path()) / ("bergy-" + RandomUuid());
};

// From "id: BIGINT NOT NULL, name: STRING", with ids assigned.
inline Schema SchemaOf(const std::string& columns) {
  const std::string text = "STRUCT<" + columns + ">";
  const std::vector<Token> tokens = Tokenize(text);
  TokenCursor cursor(tokens);
  Schema schema{.fields = Must(ParseSqlType(cursor)).fields};
  int last_id = 0;
  AssignFieldIds(schema.fields, last_id);
  return schema;
}

inline Commit CreationOf(const std::string& columns, std::string_view partition_by,
                         const Properties& properties, const std::string& location) {
  return MakeCommit(nullptr,
                    Must(CreationUpdates(SchemaOf(columns), partition_by, "", properties, location)));
}

// How many bytes the process reads from files while it does this.
template <typename Work>
int64_t BytesReadBy(const Work& work) {
  const auto so_far = [] {
    std::string label;
    int64_t bytes = 0;
    if (!(std::ifstream("/proc/self/io") >> label >> bytes))
      throw std::runtime_error("reads are not counted here");
    return bytes;
  };
  const int64_t before = so_far();
  work();
  return so_far() - before;
}

class Dice {
 public:
  explicit Dice(unsigned seed) : engine_(seed) {}

  int Below(size_t limit) { return static_cast<int>(engine_() % limit); }

  template <typename T>
  const T& OneOf(const std::vector<T>& choices) {
    return choices[Below(choices.size())];
  }

 private:
  std::mt19937 engine_;
};

}  // namespace bergy
