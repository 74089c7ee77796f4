#include "ingest/kafka_client.h"

#include <librdkafka/rdkafka.h>

#include <array>
#include <span>

#include "base/world.h"

namespace bergy {
namespace {

constexpr int kKafkaPatienceMs = 8000;

template <typename T>
using KafkaOwned = std::unique_ptr<T, void (*)(T*)>;
using PartitionList = KafkaOwned<rd_kafka_topic_partition_list_t>;

PartitionList ListOf(const Offsets& offsets) {
  PartitionList list(rd_kafka_topic_partition_list_new(static_cast<int>(offsets.size())),
                     rd_kafka_topic_partition_list_destroy);
  for (const auto& [place, offset] : offsets)
    rd_kafka_topic_partition_list_add(list.get(), place.topic.c_str(), place.partition)->offset = offset;
  return list;
}

Result<KafkaTopic> TopicOf(const rd_kafka_TopicDescription_t* description) {
  KafkaTopic topic{rd_kafka_TopicDescription_name(description)};
  const rd_kafka_error_t* error = rd_kafka_TopicDescription_error(description);
  if (rd_kafka_error_code(error) == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART)
    return NotFound("Kafka has no topic {}", topic.name);
  if (rd_kafka_error_code(error) != RD_KAFKA_RESP_ERR_NO_ERROR)
    return IoError("topic {}: {}", topic.name, rd_kafka_error_string(error));
  const rd_kafka_Uuid_t* id = rd_kafka_TopicDescription_topic_id(description);
  if (rd_kafka_Uuid_most_significant_bits(id) != 0) topic.id = rd_kafka_Uuid_base64str(id);
  size_t partitions = 0;
  rd_kafka_TopicDescription_partitions(description, &partitions);
  topic.partitions = static_cast<int>(partitions);
  return topic;
}

std::string_view WithoutThread(std::string_view line) {
  const size_t end = line.find("]: ");
  return line.starts_with("[thrd:") && end != std::string_view::npos ? line.substr(end + 3) : line;
}

KafkaMessage MessageOf(const rd_kafka_message_t& raw) {
  KafkaMessage message{
      {rd_kafka_topic_name(raw.rkt), raw.partition}, raw.offset, raw.err == RD_KAFKA_RESP_ERR__PARTITION_EOF};
  if (message.is_end) return message;
  if (raw.payload != nullptr) message.value.emplace(static_cast<const char*>(raw.payload), raw.len);
  if (raw.payload == nullptr && raw.key != nullptr)
    message.key.assign(static_cast<const char*>(raw.key), raw.key_len);
  message.timestamp_ms = rd_kafka_message_timestamp(&raw, nullptr);
  return message;
}

}  // namespace

Result<std::unique_ptr<KafkaClient>> KafkaClient::Connect(const Properties& properties,
                                                          const Context& context) {
  std::unique_ptr<KafkaClient> client(new KafkaClient(context));
  KafkaOwned<rd_kafka_conf_t> settings(rd_kafka_conf_new(), rd_kafka_conf_destroy);
  std::array<char, 512> problem{};
  for (const auto& [key, value] : properties) {
    if (rd_kafka_conf_set(settings.get(), key.c_str(), value.c_str(), problem.data(), problem.size()) !=
        RD_KAFKA_CONF_OK)
      return Invalid("--kafka {}: {}", key, problem.data());
  }
  rd_kafka_conf_set_opaque(settings.get(), client.get());
  // Such errors are logged too. A fatal one comes from Poll.
  rd_kafka_conf_set_error_cb(settings.get(), [](rd_kafka_t*, int, const char*, void*) {});
  rd_kafka_conf_set_log_cb(settings.get(), OnLog);
  client->handle_ = rd_kafka_new(RD_KAFKA_CONSUMER, settings.get(), problem.data(), problem.size());
  if (client->handle_ == nullptr) return Invalid("--kafka: {}", problem.data());
  std::ignore = settings.release();
  rd_kafka_poll_set_consumer(client->handle_);

  return client;
}

KafkaClient::~KafkaClient() {
  if (handle_ != nullptr) rd_kafka_destroy_flags(handle_, RD_KAFKA_DESTROY_F_NO_CONSUMER_CLOSE);
}

// On librdkafka's threads, into which nothing may be thrown. A plug-in logs without a handle.
void KafkaClient::OnLog(const rd_kafka_t* handle, int level, const char* facility, const char* text) {
  constexpr int kErrorLevel = 3;
  constexpr int kDebugLevel = 7;
  if (handle == nullptr) return;
  auto& self = *static_cast<KafkaClient*>(rd_kafka_opaque(handle));
  std::ignore = Catching(ErrorKind::kInternal, [&] {
    if (level <= kErrorLevel) self.NoteTrouble(WithoutThread(text));
    if (level == kDebugLevel) self.context_.Warn(text);
    if (std::string_view(facility) == "CONFWARN")
      self.context_.Warn(std::format("--kafka: {}", WithoutThread(text)));
    return Status();
  });
}

// librdkafka tries again by itself, for ever.
void KafkaClient::NoteTrouble(std::string_view reason) {
  constexpr int64_t kQuietMs = 30'000;
  const std::scoped_lock lock(mutex_);
  last_trouble_ = reason;
  if (!is_reading_ || NowMillis() < last_warned_ms_ + kQuietMs) return;
  last_warned_ms_ = NowMillis();
  context_.Warn(std::format("Kafka: {}; trying again", reason));
}

Failure KafkaClient::Failed(std::string_view what, int code) {
  const std::scoped_lock lock(mutex_);
  return IoError("cannot {}: {}{}", what, rd_kafka_err2str(static_cast<rd_kafka_resp_err_t>(code)),
                 last_trouble_.empty() ? "" : " (" + last_trouble_ + ")");
}

Result<std::vector<KafkaTopic>> KafkaClient::Describe(const std::vector<std::string>& names,
                                                      const std::function<Status()>& goes_on) {
  std::vector<const char*> texts;
  for (const std::string& name : names) texts.push_back(name.c_str());
  const KafkaOwned<rd_kafka_TopicCollection_t> collection(
      rd_kafka_TopicCollection_of_topic_names(texts.data(), texts.size()), rd_kafka_TopicCollection_destroy);
  const KafkaOwned<rd_kafka_AdminOptions_t> options(
      rd_kafka_AdminOptions_new(handle_, RD_KAFKA_ADMIN_OP_DESCRIBETOPICS), rd_kafka_AdminOptions_destroy);
  rd_kafka_AdminOptions_set_request_timeout(options.get(), kKafkaPatienceMs, nullptr, 0);
  const KafkaOwned<rd_kafka_queue_t> queue(rd_kafka_queue_new(handle_), rd_kafka_queue_destroy);
  rd_kafka_DescribeTopics(handle_, collection.get(), options.get(), queue.get());
  KafkaOwned<rd_kafka_event_t> event(nullptr, rd_kafka_event_destroy);
  for (; !event; event.reset(rd_kafka_queue_poll(queue.get(), 50))) TRY(goes_on());
  if (const rd_kafka_resp_err_t code = rd_kafka_event_error(event.get())) return Failed("reach Kafka", code);
  size_t count = 0;
  const rd_kafka_TopicDescription_t** descriptions =
      rd_kafka_DescribeTopics_result_topics(rd_kafka_event_DescribeTopics_result(event.get()), &count);
  std::vector<KafkaTopic> topics;
  for (const rd_kafka_TopicDescription_t* description : std::span(descriptions, count))
    topics.push_back(TRY(TopicOf(description)));
  return topics;
}

Result<std::pair<int64_t, int64_t>> KafkaClient::Extent(const TopicPartition& partition) {
  std::pair<int64_t, int64_t> extent;
  const rd_kafka_resp_err_t code = rd_kafka_query_watermark_offsets(
      handle_, partition.topic.c_str(), partition.partition, &extent.first, &extent.second, kKafkaPatienceMs);
  if (code != RD_KAFKA_RESP_ERR_NO_ERROR) return Failed("get the offsets of " + partition.name(), code);
  return extent;
}

int64_t KafkaClient::KnownEnd(const TopicPartition& partition) const {
  int64_t oldest = 0;
  int64_t end = 0;
  rd_kafka_get_watermark_offsets(handle_, partition.topic.c_str(), partition.partition, &oldest, &end);
  return end;
}

Status KafkaClient::Assign(const Offsets& starts) {
  static_assert(kOldest == RD_KAFKA_OFFSET_BEGINNING);
  const KafkaOwned<rd_kafka_error_t> error(rd_kafka_incremental_assign(handle_, ListOf(starts).get()),
                                           rd_kafka_error_destroy);
  if (error) return Failed("read the partitions", rd_kafka_error_code(error.get()));
  const std::scoped_lock lock(mutex_);
  is_reading_ = true;
  return {};
}

Result<std::optional<KafkaMessage>> KafkaClient::Poll(int patience_ms) {
  const KafkaOwned<rd_kafka_message_t> raw(rd_kafka_consumer_poll(handle_, patience_ms),
                                           rd_kafka_message_destroy);
  if (!raw) return std::nullopt;
  if (raw->err == RD_KAFKA_RESP_ERR_NO_ERROR || raw->err == RD_KAFKA_RESP_ERR__PARTITION_EOF)
    return MessageOf(*raw);
  // The group is only told of our progress, so its troubles are not ours.
  if (raw->rkt == nullptr && raw->err != RD_KAFKA_RESP_ERR__FATAL) {
    NoteTrouble(rd_kafka_message_errstr(raw.get()));
    return std::nullopt;
  }
  // After any other error librdkafka may go on past records that it could not read.
  const std::string place =
      raw->rkt == nullptr ? "Kafka" : TopicPartition{rd_kafka_topic_name(raw->rkt), raw->partition}.name();
  // An offset is out of range below the oldest record, and also past the end of a log that was cut back.
  const char* const cause =
      raw->err == RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET
          ? "records were deleted before they were read, or Kafka has lost some that were: "
          : "";
  return IoError("{}: {}{}", place, cause, rd_kafka_message_errstr(raw.get()));
}

Result<Offsets> KafkaClient::StoredInGroup(const Offsets& partitions) {
  // A new cluster takes a while to make the topic that holds them.
  constexpr int kGroupPatienceMs = 30'000;
  const PartitionList list = ListOf(partitions);
  if (const rd_kafka_resp_err_t code = rd_kafka_committed(handle_, list.get(), kGroupPatienceMs))
    return Failed("get the group's offsets", code);
  Offsets stored;
  for (const rd_kafka_topic_partition_t& each : std::span(list->elems, list->cnt)) {
    if (each.err != RD_KAFKA_RESP_ERR_NO_ERROR) return Failed("get the group's offsets", each.err);
    if (each.offset >= 0) stored[{each.topic, each.partition}] = each.offset;
  }
  return stored;
}

Status KafkaClient::StoreInGroup(const Offsets& offsets) {
  const KafkaOwned<rd_kafka_queue_t> queue(rd_kafka_queue_new(handle_), rd_kafka_queue_destroy);
  rd_kafka_resp_err_t code =
      rd_kafka_commit_queue(handle_, ListOf(offsets).get(), queue.get(), nullptr, nullptr);
  if (code == RD_KAFKA_RESP_ERR_NO_ERROR) {
    const KafkaOwned<rd_kafka_event_t> event(rd_kafka_queue_poll(queue.get(), kKafkaPatienceMs),
                                             rd_kafka_event_destroy);
    code = event ? rd_kafka_event_error(event.get()) : RD_KAFKA_RESP_ERR__TIMED_OUT;
  }
  return code == RD_KAFKA_RESP_ERR_NO_ERROR ? Status() : Failed("store the offsets in the group", code);
}

}  // namespace bergy
