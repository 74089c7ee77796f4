#include "maintain/rewrite_rules.h"

#include <algorithm>

#include "base/text.h"
#include "metadata/properties.h"

namespace bergy {
namespace {

// Remembers the first that is wrong, and which were asked for.
class OptionReader {
 public:
  explicit OptionReader(const Properties& options) : options_(options) {}

  template <typename Number>
  Number Read(const std::string& key, Number otherwise, Number least) {
    const std::string text = Word(key);
    const std::optional<Number> number = ParseNumber<Number>(text);
    if (number >= least) return *number;
    if (options_.contains(key)) Fail(key, std::format("a number from {} up", least));
    return otherwise;
  }

  std::string OneOf(const std::string& key, const std::vector<std::string>& words) {
    const std::string word = Word(key);
    if (options_.contains(key) && !std::ranges::contains(words, word))
      Fail(key, "one of " + Join(words, ", "));
    return word.empty() ? words[0] : word;
  }

  bool Flag(const std::string& key) { return OneOf(key, {"false", "true"}) == "true"; }

  Status Finish() const {
    for (const auto& [key, value] : options_) {
      if (!std::ranges::contains(known_, key)) return Invalid("no option {}{}", key, Suggestion(key, known_));
    }
    return status_;
  }

 private:
  std::string Word(const std::string& key) {
    known_.push_back(key);
    return options_.contains(key) ? Lower(options_.at(key)) : "";
  }

  void Fail(const std::string& key, const std::string& wanted) {
    if (status_) status_ = Invalid("option {} must be {}, not {}", key, wanted, Excerpt(options_.at(key)));
  }

  const Properties& options_;
  std::vector<std::string> known_;
  Status status_;
};

int64_t ShareOf(int64_t bytes, double share) {
  return static_cast<int64_t>(std::min(static_cast<double>(bytes) * share, 9e18));
}

}  // namespace

Result<RewriteRules> ParseRewriteRules(const TableMetadata& table, const Properties& options, bool for_data) {
  OptionReader read(options);
  RewriteRules rules{.spec_id = table.default_spec_id};
  rules.target_bytes = read.Read<int64_t>(
      "target-file-size-bytes",
      TRY(LongProperty(table.properties,
                       for_data ? "write.target-file-size-bytes" : "write.delete.target-file-size-bytes")),
      1);
  rules.least_bytes = read.Read<int64_t>("min-file-size-bytes", ShareOf(rules.target_bytes, 0.75), 0);
  rules.most_bytes = read.Read<int64_t>("max-file-size-bytes",
                                        std::max(ShareOf(rules.target_bytes, 1.8), rules.target_bytes), 1);
  rules.least_files = read.Read<int64_t>("min-input-files", rules.least_files, 1);
  rules.most_group_bytes = read.Read<int64_t>("max-file-group-size-bytes", rules.most_group_bytes, 1);
  rules.most_files = read.Read<int64_t>("max-files-to-rewrite", rules.most_files, 1);
  rules.rewrites_all = read.Flag("rewrite-all");
  const auto commits = read.Read<int64_t>("partial-progress.max-commits", 10, 1);
  if (read.Flag("partial-progress.enabled")) rules.commits = commits;
  rules.job_order =
      read.OneOf("rewrite-job-order", {"none", "bytes-asc", "bytes-desc", "files-asc", "files-desc"});
  // These tune Spark's own execution, which --threads and --memory-limit decide here.
  for (const char* key :
       {"max-concurrent-file-group-rewrites", "partial-progress.max-failed-commits", "compression-factor",
        "shuffle-partitions-per-file", "var-length-contribution", "max-output-size"})
    read.Read(key, 0.0, 0.0);
  if (for_data) {
    rules.delete_files = read.Read<int64_t>("delete-file-threshold", rules.delete_files, 0);
    rules.delete_ratio = read.Read("delete-ratio-threshold", rules.delete_ratio, 0.0);
    rules.spec_id = read.Read("output-spec-id", rules.spec_id, 0);
    rules.keeps_sequence_number = read.OneOf("use-starting-sequence-number", {"true", "false"}) == "true";
    rules.removes_dangling_deletes = read.Flag("remove-dangling-deletes");
    rules.is_tiered = read.Flag("size-tiered");
  }
  TRY(read.Finish());
  if (rules.least_bytes > rules.target_bytes || rules.most_bytes < rules.target_bytes)
    return Invalid("target-file-size-bytes must lie between min-file-size-bytes and max-file-size-bytes");
  if (table.FindSpec(rules.spec_id) == nullptr) return NotFound("no partition spec {}", rules.spec_id);
  return rules;
}

Result<Properties> UsualRewriteOptions(const TableMetadata& table) {
  return Properties{{"min-file-size-bytes",
                     std::to_string(TRY(LongProperty(table.properties, "write.target-file-size-bytes")) / 2)},
                    {"max-file-size-bytes", std::to_string(INT64_MAX)}};
}

}  // namespace bergy
