#include "metadata/properties.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "schema/name_mapping.h"

namespace bergy {
namespace {

struct PropertyRule {
  std::string_view key;  // One that ends in a dot is followed by a column's name.
  std::string_view fallback;
  std::string_view allowed;  // One of the kinds below, or the words themselves.
};

constexpr std::string_view kFolder = "an absolute path or a URL";
constexpr std::string_view kCount = "a whole number, 0 or more";
constexpr std::string_view kPositive = "a whole number above 0";
constexpr std::string_view kLevel = "a whole number";
constexpr std::string_view kProbability = "a number between 0 and 1";
constexpr std::string_view kMetrics = "none, counts, truncate(N) or full";
constexpr std::string_view kFlag = "true false";
constexpr std::string_view kRowMode = "copy-on-write merge-on-read";
constexpr std::string_view kIsolation = "serializable snapshot";
constexpr std::string_view kDistribution = "none hash range";
constexpr std::string_view kFileFormats = "parquet avro orc";
constexpr std::string_view kParquetCodecs = "zstd snappy gzip lz4 lz4_raw brotli uncompressed";

constexpr auto kPropertyRules = std::to_array<PropertyRule>({
    {"bergy.enforce-unique", "false", kFlag},
    {"commit.manifest-merge.enabled", "true", kFlag},
    {"commit.manifest.min-count-to-merge", "100", kCount},
    {"commit.manifest.target-size-bytes", "8388608", kPositive},
    {"commit.retry.max-wait-ms", "60000", kCount},
    {"commit.retry.min-wait-ms", "100", kCount},
    {"commit.retry.num-retries", "4", kCount},
    {"commit.retry.total-timeout-ms", "1800000", kCount},
    {"commit.status-check.num-retries", "3", kCount},
    {"format-version", "2", "1 2 3"},
    {"gc.enabled", "true", kFlag},
    {"history.expire.max-ref-age-ms", "9223372036854775807", kPositive},
    {"history.expire.max-snapshot-age-ms", "432000000", kCount},
    {"history.expire.min-snapshots-to-keep", "1", kPositive},
    {"read.split.open-file-cost", "4194304", kCount},
    {"read.split.target-size", "134217728", kPositive},
    {"write.avro.compression-codec", "gzip", "gzip zstd snappy uncompressed"},
    {"write.data.path", "", kFolder},
    {"write.delete.distribution-mode", "", kDistribution},
    {"write.delete.format.default", "", kFileFormats},
    // Spark's default, though Java's library has the other.
    {"write.delete.granularity", "file", "partition file"},
    {"write.delete.isolation-level", "serializable", kIsolation},
    {"write.delete.mode", "copy-on-write", kRowMode},
    {"write.delete.parquet.compression-codec", "", kParquetCodecs},
    {"write.delete.target-file-size-bytes", "67108864", kPositive},
    {"write.distribution-mode", "", kDistribution},
    {"write.format.default", "parquet", kFileFormats},
    {"write.merge.distribution-mode", "", kDistribution},
    {"write.merge.isolation-level", "serializable", kIsolation},
    {"write.merge.mode", "copy-on-write", kRowMode},
    {"write.metadata.compression-codec", "none", "none gzip"},
    {"write.metadata.delete-after-commit.enabled", "false", kFlag},
    {"write.metadata.metrics.column.", "", kMetrics},
    {"write.metadata.metrics.default", "truncate(16)", kMetrics},
    {"write.metadata.metrics.max-inferred-column-defaults", "100", kCount},
    {"write.metadata.path", "", kFolder},
    {"write.metadata.previous-versions-max", "100", kCount},
    {"write.object-storage.enabled", "false", kFlag},
    {"write.object-storage.partitioned-paths", "true", kFlag},
    {"write.orc.compression-codec", "zlib", "zstd lz4 lzo zlib snappy none"},
    {"write.orc.compression-strategy", "speed", "speed compression"},
    {"write.orc.stripe-size-bytes", "67108864", kPositive},
    {"write.parquet.bloom-filter-enabled.column.", "false", kFlag},
    {"write.parquet.bloom-filter-fpp.column.", "0.01", kProbability},
    {"write.parquet.bloom-filter-max-bytes", "1048576", kPositive},
    {"write.parquet.bloom-filter-ndv.column.", "", kPositive},
    {"write.parquet.compression-codec", "zstd", kParquetCodecs},
    {"write.parquet.compression-level", "", kLevel},
    {"write.parquet.dict-size-bytes", "2097152", kPositive},
    {"write.parquet.page-row-limit", "20000", kPositive},
    {"write.parquet.page-size-bytes", "1048576", kPositive},
    {"write.parquet.row-group-limit", "1048576", kPositive},  // From PyIceberg.
    {"write.parquet.row-group-size-bytes", "134217728", kPositive},
    {"write.parquet.stats-enabled.column.", "true", kFlag},
    {"write.summary.partition-limit", "0", kCount},
    {"write.target-file-size-bytes", "536870912", kPositive},
    {"write.update.distribution-mode", "", kDistribution},
    {"write.update.isolation-level", "serializable", kIsolation},
    {"write.update.mode", "copy-on-write", kRowMode},
    {"write.wap.enabled", "false", kFlag},
});

const PropertyRule* RuleFor(std::string_view key) {
  const auto* const rule = std::ranges::find_if(kPropertyRules, [&](const PropertyRule& each) {
    return each.key.ends_with('.') ? key.starts_with(each.key) : key == each.key;
  });
  return rule == kPropertyRules.end() ? nullptr : rule;
}

// Nothing for a rule that lists its words.
std::optional<bool> IsOfKind(std::string_view kind, std::string_view value) {
  const std::optional<int64_t> number = ParseNumber<int64_t>(value);
  const double fraction = ParseNumber<double>(value).value_or(0);
  if (kind == kFolder) return value.starts_with('/') || value.contains(":/");
  if (kind == kCount) return number >= 0;
  if (kind == kPositive) return number > 0;
  if (kind == kLevel) return ParseNumber<int>(value).has_value();
  if (kind == kProbability) return fraction > 0 && fraction < 1;
  if (kind == kMetrics) return ParseMetricsMode(value).has_value();
  return std::nullopt;
}

}  // namespace

Result<MetricsMode> ParseMetricsMode(std::string_view text) {
  const std::string mode = Lower(Trim(text));
  if (mode == "none") return MetricsMode{false, false};
  if (mode == "counts") return MetricsMode{true, false};
  if (mode == "full") return MetricsMode{true, true, 0};
  constexpr std::string_view kOpening = "truncate(";
  if (mode.starts_with(kOpening) && mode.ends_with(')')) {
    const int length =
        ParseNumber<int>(mode.substr(kOpening.size(), mode.size() - kOpening.size() - 1)).value_or(0);
    if (length > 0) return MetricsMode{true, true, length};
  }
  return Invalid("{} is not {}", Excerpt(text), kMetrics);
}

Status ValidateProperty(std::string_view key, std::string_view value) {
  if (key.empty() || !IsValidUtf8(key) || !IsValidUtf8(value)) {
    return Invalid("property {} needs a key and a value in UTF-8", Excerpt(key));
  }
  if (key == kNameMappingKey) TRY(ParseNameMapping(value));
  const PropertyRule* rule = RuleFor(key);
  if (rule == nullptr) return {};
  if (const std::optional<bool> fits = IsOfKind(rule->allowed, value)) {
    if (*fits) return {};
    return Invalid("property {} must be {}, not {}", key, rule->allowed, Excerpt(value));
  }
  const std::vector<std::string> words = Split(rule->allowed, ' ');
  if (std::ranges::contains(words, Lower(value))) return {};
  return Invalid("property {} must be one of {}, not {}{}", key, Join(words, ", "), Excerpt(value),
                 Suggestion(value, words));
}

std::string MisspeltKeyHint(std::string_view key) {
  if (RuleFor(key) != nullptr) return "";
  std::vector<std::string> alike;
  for (const PropertyRule& rule : kPropertyRules) {
    const bool same_start = EqualsIgnoreCase(key.substr(0, 4), rule.key.substr(0, 4));
    if (same_start && std::abs(std::ssize(rule.key) - std::ssize(key)) <= 2) alike.emplace_back(rule.key);
  }
  return Suggestion(key, alike, 2);
}

Result<std::string> WordProperty(const Properties& properties, std::string_view key) {
  const PropertyRule* rule = RuleFor(key);
  if (rule == nullptr) return Internal("{} is not a standard property", key);
  const auto found = properties.find(key);
  if (found == properties.end()) return std::string(rule->fallback);
  TRY(ValidateProperty(key, found->second));
  return rule->allowed == kFolder ? found->second : Lower(found->second);
}

Result<int64_t> LongProperty(const Properties& properties, std::string_view key) {
  return ParseNumber<int64_t>(TRY(WordProperty(properties, key))).value_or(0);
}

Result<bool> BoolProperty(const Properties& properties, std::string_view key) {
  return TRY(WordProperty(properties, key)) == "true";
}

}  // namespace bergy
