// librdkafka's consumer, with errors as values. Partitions are assigned by hand, and no group is joined.
#pragma once

#include <map>
#include <mutex>
#include <optional>

#include "base/context.h"

struct rd_kafka_s;

namespace bergy {

struct TopicPartition {
  std::string topic;
  int partition = 0;

  std::string name() const { return std::format("{}/{}", topic, partition); }
  auto operator<=>(const TopicPartition&) const = default;
};
using Offsets = std::map<TopicPartition, int64_t>;

struct KafkaTopic {
  std::string name;
  std::string id;  // Tells it from an earlier one of that name. Old brokers have none.
  int partitions = 0;
};

struct KafkaMessage {
  TopicPartition from;
  int64_t offset = 0;
  bool is_end = false;  // No message: the partition has been read up to the offset, which is its end for now.
  std::optional<std::string> value;
  std::string key;  // Kept only if there is no value.
  int64_t timestamp_ms = -1;
};

// For one thread at a time, but for StoreInGroup.
class KafkaClient {
 public:
  static constexpr int64_t kOldest = -2;

  static Result<std::unique_ptr<KafkaClient>> Connect(const Properties& properties, const Context& context);
  KafkaClient(const KafkaClient&) = delete;
  KafkaClient& operator=(const KafkaClient&) = delete;
  ~KafkaClient();

  // A wait ends with the error that `goes_on` gives.
  Result<std::vector<KafkaTopic>> Describe(const std::vector<std::string>& names,
                                           const std::function<Status()>& goes_on);

  // The offset of the oldest record, and the one after the newest.
  Result<std::pair<int64_t, int64_t>> Extent(const TopicPartition& partition);
  // The second of those, as of the last fetch.
  int64_t KnownEnd(const TopicPartition& partition) const;

  // Besides those assigned before.
  Status Assign(const Offsets& starts);
  Result<std::optional<KafkaMessage>> Poll(int patience_ms);

  // Of those partitions that have one.
  Result<Offsets> StoredInGroup(const Offsets& partitions);
  Status StoreInGroup(const Offsets& offsets);

 private:
  explicit KafkaClient(Context context) : context_(std::move(context)) {}
  static void OnLog(const rd_kafka_s* handle, int level, const char* facility, const char* text);
  void NoteTrouble(std::string_view reason);
  Failure Failed(std::string_view what, int code);

  Context context_;
  rd_kafka_s* handle_ = nullptr;

  std::mutex mutex_;
  std::string last_trouble_;
  int64_t last_warned_ms_ = 0;
  bool is_reading_ = false;
};

}  // namespace bergy
