// Kafka's topics. A position has "TOPIC/PARTITION" for the next offset of each, and "TOPIC/id".
#include <algorithm>
#include <ranges>

#include "base/text.h"
#include "ingest/kafka_client.h"
#include "ingest/schema_registry.h"
#include "ingest/source.h"
#include "load/json_rows.h"

namespace bergy {
namespace {

class KafkaRecords final : public Messages {
 public:
  KafkaRecords(std::vector<KafkaMessage> messages, std::shared_ptr<const SchemaRegistry> registry,
               SpellingPtr spelling)
      : Messages(std::move(spelling)), messages_(std::move(messages)), registry_(std::move(registry)) {}

  const std::vector<KafkaMessage>& messages() const { return messages_; }

  int64_t size() const override { return std::ssize(messages_); }
  int64_t memory() const override {
    size_t bytes = 0;
    for (const KafkaMessage& each : messages_)
      bytes += sizeof each + each.from.topic.size() + (each.value ? each.value->size() : each.key.size());
    return static_cast<int64_t>(bytes);
  }
  std::optional<int64_t> OldestTime(RecordRange range) const override {
    std::optional<int64_t> oldest;
    for (const KafkaMessage& message : std::span(messages_).subspan(range.begin, range.size())) {
      if (message.timestamp_ms >= 0) oldest = std::min(oldest.value_or(INT64_MAX), message.timestamp_ms);
    }
    return oldest;
  }
  std::string PlaceOf(int64_t record) const override {
    const KafkaMessage& message = messages_[record];
    return std::format("topic {}, partition {}, offset {}", message.from.topic, message.from.partition,
                       message.offset);
  }
  std::string TextOf(int64_t record) const override {
    return messages_[record].value.value_or(messages_[record].key);
  }

 private:
  Result<Message> Parse(int64_t record) const override {
    const KafkaMessage& message = messages_[record];
    if (message.value) return registry_->Parse(*message.value);
    if (Result<Message> key = registry_->Parse(message.key))
      return Message{.schema = key->schema, .tombstone_key = std::move(key->value)};
    // A key is often bare text.
    const bool is_text = !message.key.empty() && !message.key.contains('\0');
    return Message{.tombstone_key = is_text ? Json::String(message.key) : Json()};
  }

  std::vector<KafkaMessage> messages_;
  std::shared_ptr<const SchemaRegistry> registry_;
};

void RaiseOffsets(Position& position, const Offsets& offsets) {
  for (const auto& [partition, offset] : offsets)
    position.marks[partition.name()] = std::to_string(std::max(offset, position.Number(partition.name())));
}

class KafkaSource final : public Source {
 public:
  KafkaSource(std::vector<std::string> names, const IngestOptions& options, const Context& context)
      : names_(std::move(names)),
        options_(options),
        context_(context),
        registry_(std::make_shared<SchemaRegistry>(options.schema_registry, context)),
        spelling_(JsonSpelling(options.load, nullptr, context)) {}

  Status Connect(const std::string& brokers) {
    Properties properties = options_.kafka;
    std::string start = "earliest";
    // librdkafka takes both names, and with either would pass over deleted records without a word.
    for (const char* name : {"topic.auto.offset.reset", "auto.offset.reset"}) {
      if (const auto reset = properties.extract(name)) start = reset.mapped();
    }
    starts_at_end_ = start == "latest" || start == "largest" || start == "end";
    if (!starts_at_end_ && start != "earliest" && start != "smallest" && start != "beginning")
      return Invalid("--kafka auto.offset.reset must be earliest or latest, not {}", Excerpt(start));
    const Properties fixed = {{"bootstrap.servers", brokers},
                              {"auto.offset.reset", "error"},
                              {"enable.auto.commit", "false"},
                              {"enable.auto.offset.store", "false"},
                              {"enable.partition.eof", "true"}};
    for (const auto& [key, value] : fixed) {
      if (properties.emplace(key, value).first->second != value)
        return Invalid("--kafka {} is for ingest to set, to {}", key, value);
    }
    const int64_t queue_kilobytes = std::clamp<int64_t>(context_.WorkingMemory() / 32 / 1024, 1024, 64 << 10);
    properties.insert({{"group.id", "bergy"},
                       {"client.id", "bergy"},
                       {"check.crcs", "true"},
                       {"fetch.wait.max.ms", "100"},
                       {"fetch.queue.backoff.ms", "10"},
                       {"queued.max.messages.kbytes", std::to_string(queue_kilobytes)},
                       {"enable.metrics.push", "false"}});
    client_ = TRY(KafkaClient::Connect(properties, context_));
    topics_ = TRY(At(brokers, client_->Describe(names_, [&] {
      return options_.stop && *options_.stop ? Cancelled("stopped") : context_.CheckCancelled();
    })));
    return {};
  }

  std::string kind() const override { return "kafka"; }

  Status Read(const Position& start, Feed& feed) override {
    TRY(Begin(start, feed));
    while (options_.follow != false || !unfinished_.empty()) {
      TRY(feed.CheckWanted());
      std::vector<KafkaMessage> messages;
      Offsets ends;
      const Status polled = PollSome(messages, ends);
      if (options_.follow != false) TRY(WatchTopics(/*has_news=*/!messages.empty(), feed));
      if (!messages.empty() || !ends.empty()) feed.Push(PieceOf(std::move(messages), std::move(ends)));
      TRY(polled);
    }
    return {};
  }

  void Committed(const Position& position) override {
    if (!options_.kafka.contains("group.id")) return;
    Offsets offsets;
    for (const auto& [key, value] : position.marks) {
      const size_t slash = key.find('/');
      const std::optional<int> partition = ParseNumber<int>(key.substr(slash + 1));
      if (partition && std::ranges::contains(names_, key.substr(0, slash)))
        offsets[{key.substr(0, slash), *partition}] = position.Number(key);
    }
    if (const Status stored = client_->StoreInGroup(offsets); !stored) context_.Warn(stored.error().message);
  }

 private:
  static Status CheckSameTopic(const KafkaTopic& topic, const std::string& known_id) {
    if (topic.id.empty() || known_id.empty() || topic.id == known_id) return {};
    return Invalid(
        "topic {} was made anew, so the offsets that were ingested are not its own; --resume restart reads "
        "it from its start",
        topic.name);
  }

  Result<int64_t> CheckedStart(const TopicPartition& partition, int64_t offset) {
    const auto [oldest, end] = TRY(client_->Extent(partition));
    if (offset > end)
      return Invalid(
          "{} ends at offset {}, but was ingested up to {}; --resume restart reads all from the start",
          partition.name(), end, offset);
    if (offset >= oldest) return offset;
    const std::string loss = std::format("offsets {} to {} of {} were deleted before they were read", offset,
                                         oldest - 1, partition.name());
    if (options_.resume != Resume::kSkip) return Invalid("{}; --resume skip goes on without them", loss);
    context_.Warn(loss);
    return oldest;
  }

  Status Begin(const Position& start, Feed& feed) {
    Properties ids;
    Offsets known;
    for (const KafkaTopic& topic : topics_) {
      const std::string key = topic.name + "/id";
      TRY(CheckSameTopic(topic, start.Text(key)));
      if (!topic.id.empty()) ids[key] = topic.id;
      for (TopicPartition each{topic.name, 0}; each.partition < topic.partitions; ++each.partition) {
        next_[each] = KafkaClient::kOldest;
        if (start.marks.contains(each.name())) known[each] = start.Number(each.name());
      }
    }
    if (options_.id.empty() && options_.kafka.contains("group.id"))
      known = TRY(client_->StoredInGroup(next_));
    for (auto& [partition, offset] : known) offset = TRY(CheckedStart(partition, offset));
    // Where the end was must be committed at once, or a restart would skip to a later one.
    const bool goes_to_end = starts_at_end_ && known.empty() && options_.resume != Resume::kRestart;
    for (auto& [partition, offset] : next_) {
      if (goes_to_end) known[partition] = TRY(client_->Extent(partition)).second;
      if (known.contains(partition)) offset = known.at(partition);
      unfinished_[partition] = INT64_MAX;
    }
    feed.Push({.advance =
                   [ids, known](Position& position, int64_t) {
                     position.marks.insert_range(ids);
                     RaiseOffsets(position, known);
                   },
               .must_commit = goes_to_end});
    return client_->Assign(next_);
  }

  // What came before an error is still to be committed.
  Status PollSome(std::vector<KafkaMessage>& messages, Offsets& ends) {
    constexpr int kIdleMs = 50;
    constexpr int kGatherMs = 5;
    int64_t until_ms = INT64_MAX;
    for (size_t bytes = 0; bytes < kChunkBytes && (messages.empty() || NowMillis() < until_ms);) {
      std::optional<KafkaMessage> message =
          TRY(client_->Poll(messages.empty() && ends.empty() ? kIdleMs : 1));
      if (!message) break;
      if (!message->is_end) TRY(registry_->Fetch(message->value ? *message->value : message->key));
      // The end of a transaction takes an offset too, and retention will delete it.
      has_passed_marker_ |=
          message->is_end && next_[message->from] >= 0 && message->offset > next_[message->from];
      next_[message->from] = message->offset + (message->is_end ? 0 : 1);
      NoteProgress(*message);
      if (message->is_end) ends[message->from] = message->offset;
      if (message->is_end) continue;
      if (messages.empty()) until_ms = NowMillis() + kGatherMs;
      bytes += sizeof *message + (message->value ? message->value->size() : message->key.size());
      messages.push_back(*std::move(message));
    }
    return {};
  }

  // A busy partition may never be read to its end, so the end that it first had counts.
  void NoteProgress(const KafkaMessage& message) {
    const auto found = unfinished_.find(message.from);
    if (found == unfinished_.end()) return;
    if (found->second == INT64_MAX) found->second = client_->KnownEnd(message.from);
    if (message.is_end || (found->second > 0 && message.offset + 1 >= found->second))
      unfinished_.erase(found);
  }

  Piece PieceOf(std::vector<KafkaMessage> messages, Offsets ends) {
    const auto records = std::make_shared<const KafkaRecords>(std::move(messages), registry_, spelling_);
    Piece piece{
        records, {0, records->size()}, [records, ends = std::move(ends)](Position& position, int64_t end) {
          Offsets offsets = end == records->size() ? ends : Offsets();
          for (const KafkaMessage& message : std::span(records->messages()).first(end)) {
            int64_t& offset = offsets[message.from];
            offset = std::max(offset, message.offset + 1);
          }
          RaiseOffsets(position, offsets);
        }};
    piece.must_commit = std::exchange(has_passed_marker_, false);
    int64_t behind = 0;
    for (const auto& [partition, next] : next_)
      behind += std::max<int64_t>(client_->KnownEnd(partition) - std::max<int64_t>(next, 0), 0);
    piece.records_behind = behind;
    return piece;
  }

  // Finds new partitions. And librdkafka reads on in a topic that was made anew, which takes it longer than
  // the shorter of these times, so records are passed on only if the topic was lately seen to be the same.
  Status WatchTopics(bool has_news, const Feed& feed) {
    constexpr int64_t kIdleMs = 2000;
    constexpr int64_t kBusyMs = 100;
    constexpr int64_t kGoneMs = 10'000;
    if (NowMillis() < asked_ms_ + (has_news ? kBusyMs : kIdleMs)) return {};
    const Result<std::vector<KafkaTopic>> topics =
        client_->Describe(names_, [&] { return has_news ? Status() : feed.CheckWanted(); });
    asked_ms_ = NowMillis();
    // A broker that has just started may not know a topic yet.
    missing_since_ms_ = FailedWith(topics, ErrorKind::kNotFound) ? missing_since_ms_.value_or(asked_ms_)
                                                                 : std::optional<int64_t>();
    if (!topics)
      return asked_ms_ > missing_since_ms_.value_or(asked_ms_) + kGoneMs ? Failure(topics.error()) : Status();
    Offsets added;
    for (const KafkaTopic& topic : *topics) {
      TRY(CheckSameTopic(topic, std::ranges::find(topics_, topic.name, &KafkaTopic::name)->id));
      for (TopicPartition each{topic.name, 0}; each.partition < topic.partitions; ++each.partition) {
        if (next_.emplace(each, KafkaClient::kOldest).second) added[each] = KafkaClient::kOldest;
      }
    }
    return added.empty() ? Status() : client_->Assign(added);
  }

  std::vector<std::string> names_;
  const IngestOptions& options_;
  Context context_;
  std::shared_ptr<SchemaRegistry> registry_;
  SpellingPtr spelling_;
  std::unique_ptr<KafkaClient> client_;
  bool starts_at_end_ = false;

  std::vector<KafkaTopic> topics_;
  Offsets next_;
  Offsets unfinished_;  // Each with its end, once that is known.
  bool has_passed_marker_ = false;
  int64_t asked_ms_ = 0;
  std::optional<int64_t> missing_since_ms_;
};

}  // namespace

Result<std::unique_ptr<Source>> OpenKafkaSource(std::string_view url, const IngestOptions& options,
                                                const Context& context) {
  const std::vector<std::string> parts =
      Split(url.substr(std::min(url.size(), std::string_view("kafka://").size())), '/');
  std::vector<std::string> topics = parts.size() == 2 ? Split(parts[1], ',') : std::vector<std::string>{""};
  if (url.find_first_of("@?") != std::string_view::npos || std::ranges::contains(topics, "") ||
      parts[0].empty())
    return Invalid("a Kafka source is kafka://HOST:PORT/TOPIC, and other settings go in --kafka KEY=VALUE");
  std::ranges::sort(topics);
  topics.erase(std::ranges::unique(topics).begin(), topics.end());
  auto source = std::make_unique<KafkaSource>(std::move(topics), options, context);
  TRY(source->Connect(parts[0]));
  if (options.id.empty() && !options.kafka.contains("group.id"))
    context.Warn("without --id, the next run will not know what this one has read");
  return source;
}

}  // namespace bergy
