"""`ingest` from a real Kafka broker: each record once, whatever happens to the process or the topic."""

import itertools
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from interop.engines import by_id, contents, ids
from interop.kafka_broker import DEADLINE, closed_address, wait_for

pytest_plugins = ["interop.kafka_broker"]

UPKEEP = ["--batch-rows", 40, "--keep-snapshots", 5]


def events(*bounds):
    return [{"id": n} for n in range(*bounds)]


@contextmanager
def producing(topic, put):
    """Calls `put` with 0, 1, 2 and so on, until the block ends."""
    ended = threading.Event()

    def produce():
        for n in itertools.count():
            put(n)
            if ended.wait(0.002):
                return topic.flush()

    with ThreadPoolExecutor() as pool:
        producer = pool.submit(produce)
        try:
            yield
        finally:
            ended.set()
        producer.result()


def kill_repeatedly(ingest, seed, url, *options):
    """Some runs die as they start, and others after enough commits for upkeep to be under way."""
    chance = random.Random(seed)
    for _ in range(20):
        run = ingest.follow(url, *options)
        commits = chance.choice([0, 0, 1, 1, 3, 15])
        run.wait_until(lambda: len(run.commits()) >= commits)  # noqa: B023
        time.sleep(chance.uniform(0, 0.15))
        run.kill()


def assert_kept_healthy(bergy, ingest, table):
    commits = sum(len(run.commits()) for run in ingest.runs)
    assert bergy.value(f"SELECT count(*) FROM {table}.snapshots") == 5
    assert bergy.value(f"SELECT count(*) FROM {table}.data_files") < commits
    bergy.run("verify", table)


def test_appends_survive_kills(bergy, pyiceberg, kafka, ingest, table):
    topic, sent = kafka.topic(partitions=3), []

    def put(n):
        sent.append({"id": n, "text": f"event {n}"})
        topic.put(sent[-1], partition=n % 3)

    options = [*UPKEEP, "--partition-by", "bucket(4, id)"]
    with producing(topic, put):
        kill_repeatedly(ingest, 1, topic.url, *options)
    ingest.drain(topic.url, *options)
    assert contents(bergy, table) == pyiceberg.contents(table) == sent
    assert_kept_healthy(bergy, ingest, table)


@pytest.mark.parametrize("version", [2, 3])
def test_upserts_survive_kills(bergy, pyiceberg, kafka, ingest, table, version):
    topic, model, chance = kafka.topic(partitions=3), {}, random.Random(version)

    def put(n):
        # Keys fall out of use, so that later records cannot hide a lost one.
        key = n // 4 + chance.randrange(100)
        model[key] = None if n % 7 == 6 else {"id": key, "n": n}
        topic.put(model[key], key={"id": key}, partition=key % 3)

    layout = ["--partition-by", "bucket(4, id)", "--property", f"format-version={version}"]
    options = [*UPKEEP, *layout, "--key", "id"]
    with producing(topic, put):
        kill_repeatedly(ingest, version, topic.url, *options)
    ingest.drain(topic.url, *options)
    assert contents(bergy, table) == pyiceberg.contents(table) == by_id(filter(None, model.values()))
    assert_kept_healthy(bergy, ingest, table)


def test_only_committed_transactions_are_read(bergy, kafka, topic, ingest, table):
    producer = topic.producer = kafka.producer(**{"transactional.id": topic.name})
    producer.init_transactions(DEADLINE)

    def begin(*bounds):
        producer.begin_transaction()
        topic.send(*events(*bounds))

    run = ingest.follow(topic.url)
    begin(100, 105)
    producer.abort_transaction(DEADLINE)
    begin(3)
    producer.commit_transaction(DEADLINE)
    begin(200, 205)
    producer.abort_transaction(DEADLINE)
    begin(3, 6)
    run.wait_for_records(3)
    run.stop()
    # The position may yet move past the aborted transaction, in a commit without records.
    assert sum(commit["records"] for commit in ingest.drain(topic.url)) == 0
    assert ids(bergy, table) == [0, 1, 2]

    producer.commit_transaction(DEADLINE)
    ingest.follow(topic.url).wait_for_records(3)
    assert ids(bergy, table) == list(range(6))


def test_a_transactions_marker_does_not_count_as_a_lost_record(bergy, kafka, topic, ingest, table):
    producer = topic.producer = kafka.producer(**{"transactional.id": topic.name})
    producer.init_transactions(DEADLINE)
    run = ingest.follow(topic.url, "--kafka", f"group.id={topic.name}")
    producer.begin_transaction()
    topic.send({"id": 0})
    producer.commit_transaction(DEADLINE)
    run.wait_until(lambda: topic.stored_offsets(topic.name) == [2])
    run.stop()
    topic.delete_before(2)
    ingest.drain(topic.url)
    assert ids(bergy, table) == [0]


def test_a_second_process_fences_the_first(bergy, pyiceberg, topic, ingest, table):
    def epoch():
        return int(pyiceberg.table(table).properties["bergy.stream.s.epoch"])

    topic.send(*events(3))
    first = ingest.follow(topic.url)
    first.wait_for_records(3)
    before = epoch()
    second = ingest.follow(topic.url)
    second.wait_until(lambda: epoch() > before)
    topic.send(*events(3, 6))
    assert "another process" in first.ends(1)
    second.wait_for_records(3)
    second.stop()
    assert ids(bergy, table) == list(range(6))


def test_sigterm_commits_what_was_read(bergy, topic, ingest, table):
    topic.send(*events(15))
    run = ingest.follow(topic.url, "--batch-rows", 10, interval="1h")
    run.wait_for_records(10)
    run.stop()
    assert [commit["records"] for commit in run.commits()] == [10, 5]
    assert ingest.drain(topic.url) == []
    assert ids(bergy, table) == list(range(15))


@pytest.mark.parametrize(
    ("resume", "expected"),
    [("replay", [0, 1, 2, 3, 4]), ("skip", [0, 1, 4]), ("restart", [0, 0, 1, 1, 2, 3, 4])],
)
def test_a_rollback_needs_resume(bergy, topic, ingest, table, resume, expected):
    topic.send(*events(4))
    first, _ = ingest.drain(topic.url, "--batch-rows", 2)
    bergy.run("rollback", table, "--to", first["snapshot_id"])
    topic.send({"id": 4})
    assert "--resume" in ingest.fails(topic.url)
    assert ids(bergy, table) == [0, 1]
    ingest.drain(topic.url, "--resume", resume)
    assert ingest.drain(topic.url) == []
    assert ids(bergy, table) == expected


def test_topics_keep_their_positions_as_the_list_changes(bergy, kafka, ingest, table):
    one, two = kafka.topic(), kafka.topic(partitions=2)
    both = f"{one.url},{two.name}"
    for round_, url in enumerate([one.url, both, two.url, both]):
        one.send({"id": round_})
        two.send({"id": 10 + round_}, partition=round_ % 2)
        ingest.drain(url)
    assert ids(bergy, table) == [0, 1, 2, 3, 10, 11, 12, 13]


@pytest.mark.parametrize("start", ["earliest", "latest"])
def test_new_partitions_are_read_from_their_start(bergy, topic, ingest, table, start):
    bergy.sql(f"CREATE TABLE {table} (id BIGINT)")
    options = ["--kafka", f"auto.offset.reset={start}"]
    ingest.drain(topic.url, *options)
    topic.send({"id": 0})
    run = ingest.follow(topic.url, *options)
    run.wait_for_records(1)
    topic.grow(2)
    topic.send({"id": 1}, partition=1)
    run.wait_for_records(2)
    run.stop()
    topic.grow(3)
    topic.send({"id": 2}, partition=2)
    ingest.drain(topic.url, *options)
    assert ids(bergy, table) == [0, 1, 2]


def test_no_follow_ends_at_the_end_of_each_partition(bergy, kafka, ingest, table):
    topic = kafka.topic(partitions=3)
    assert ingest.drain(topic.url) == []
    topic.send(*events(5000))
    topic.send({"id": 5000}, partition=2)
    ingest.drain(topic.url)
    assert ingest.drain(topic.url) == []
    assert ids(bergy, table) == list(range(5001))


@pytest.mark.parametrize("codec", ["gzip", "snappy", "lz4", "zstd"])
def test_compressed_topics(bergy, kafka, topic, ingest, table, codec):
    topic.producer = kafka.producer(**{"compression.type": codec})
    topic.send(*events(500))
    ingest.drain(topic.url)
    assert ids(bergy, table) == list(range(500))


def test_damage_on_the_broker_stops_the_run(bergy, topic, ingest, table):
    for n in (1, 2222, 3):
        topic.send({"id": n})
    topic.damage(b"2222", b"2322")
    assert "CRC" in ingest.fails(topic.url)
    assert ids(bergy, table) == [1]


def test_a_message_larger_than_a_fetch_and_the_queue(bergy, kafka, ingest, table):
    topic = kafka.topic(config={"max.message.bytes": 9_000_000})
    topic.producer = kafka.producer(**{"message.max.bytes": 9_000_000})
    topic.send({"text": "x" * 8_000_000}, {"text": "y"})
    ingest.drain(topic.url, "--kafka", "queued.max.messages.kbytes=1024")
    assert bergy.column(f"SELECT length(text) FROM {table} ORDER BY 1") == [1, 8_000_000]


def test_latest_applies_only_to_a_new_stream(bergy, kafka, ingest, table):
    topic, latest = kafka.topic(partitions=2), ["--kafka", "auto.offset.reset=latest"]
    topic.send({"id": -1})
    topic.send({"id": -2}, partition=1)
    run = ingest.follow(topic.url, *latest)
    # Nothing tells when it has found the end, so records are sent until one arrives.
    run.wait_until(lambda: topic.send({"id": 0}) or run.commits())
    run.kill()
    topic.send({"id": 1})
    topic.send({"id": 2}, partition=1)
    ingest.drain(topic.url, *latest)
    assert ids(bergy, table, "id != 0") == [1, 2]


def test_a_group_follows_the_table_and_never_leads_it(bergy, kafka, ingest, table):
    topic = kafka.topic(partitions=2)
    group = ["--kafka", f"group.id={topic.name}"]
    topic.send(*events(2))
    (first,) = ingest.drain(topic.url, *group)
    topic.send(*events(2, 5), partition=1)
    run = ingest.follow(topic.url, *group)
    run.wait_until(lambda: topic.stored_offsets(topic.name) == [2, 3])
    run.stop()
    bergy.run("rollback", table, "--to", first["snapshot_id"])
    ingest.drain(topic.url, *group, "--resume", "replay")
    assert ids(bergy, table) == list(range(5))


def test_without_an_id_a_group_gives_the_start(bergy, topic, ingest, table):
    ingest.identity = ["--kafka", f"group.id={topic.name}"]
    topic.send(*events(2))
    ingest.drain(topic.url)
    topic.send({"id": 2}, b"not JSON", {"id": 3})
    ingest.fails(topic.url)
    assert topic.stored_offsets(topic.name) == [3]
    assert ids(bergy, table) == [0, 1, 2]


def test_records_deleted_before_they_were_read_stop_the_run(bergy, topic, ingest, table):
    topic.send(*events(4))
    topic.delete_before(2)
    ingest.drain(topic.url)
    topic.send(*events(4, 6))
    topic.delete_before(4)
    ingest.drain(topic.url)
    topic.send(*events(6, 9))
    topic.delete_before(7)
    for start in ("earliest", "latest"):
        message = ingest.fails(topic.url, "--kafka", f"auto.offset.reset={start}")
        assert topic.name in message and "deleted" in message
    assert ids(bergy, table) == [2, 3, 4, 5]
    ingest.drain(topic.url, "--resume", "skip")
    assert ids(bergy, table) == [2, 3, 4, 5, 7, 8]


@pytest.mark.parametrize("count", [1, 3, 5])
def test_a_topic_made_anew_stops_the_run(bergy, topic, ingest, table, count):
    topic.send(*events(3))
    ingest.drain(topic.url)
    topic.remake()
    topic.send(*events(3, 3 + count))
    message = ingest.fails(topic.url)
    assert topic.name in message and "--resume restart" in message
    assert ids(bergy, table) == [0, 1, 2]
    ingest.drain(topic.url, "--resume", "restart")
    assert ids(bergy, table) == list(range(3 + count))


def test_a_topic_made_anew_under_a_running_process_stops_it(bergy, topic, ingest, table):
    topic.send(*events(3))
    run = ingest.follow(topic.url)
    run.wait_for_records(3)
    topic.remake()
    topic.send(*events(3, 9))
    assert topic.name in run.ends(1)
    assert ids(bergy, table) == [0, 1, 2]


def test_a_topic_deleted_under_a_running_process_is_reported(topic, ingest):
    topic.send({"id": 1})
    run = ingest.follow(topic.url)
    run.wait_for_records(1)
    topic.delete()
    wait_for(lambda: f"no topic {topic.name}" in run.errors.read_text())


def test_an_unknown_topic_is_refused_and_not_created(bergy, kafka, topic, ingest):
    topic.send({"id": 1})
    assert "misspelt" in bergy.refuses(*ingest.words(f"{topic.url},misspelt"))
    assert "misspelt" not in kafka.admin.list_topics(timeout=DEADLINE).topics


def test_an_unreachable_broker_is_named(bergy, ingest):
    with closed_address() as address:
        assert address in bergy.refuses(*ingest.words(f"kafka://{address}/events"))


def test_one_reachable_broker_is_enough(bergy, kafka, topic, ingest, table):
    topic.send({"id": 1})
    with closed_address() as address:
        ingest.drain(f"kafka://{address},{kafka.address}/{topic.name}")
    assert ids(bergy, table) == [1]


@pytest.mark.parametrize("setting", ["no.such.thing=1", "security.protocol=pigeon"])
def test_a_wrong_property_is_named(bergy, topic, ingest, setting):
    words = ingest.words(topic.url, "--no-follow", "--kafka", setting, "--kafka", "sasl.password=hunter2")
    message = bergy.refuses(*words)
    assert setting.partition("=")[0] in message and "hunter2" not in message


def test_the_reset_under_its_other_name_is_kept_from_the_client(bergy, topic, ingest):
    assert "earliest or latest" in ingest.fails(topic.url, "--kafka", "topic.auto.offset.reset=error")


def test_a_property_that_has_no_effect_is_warned_of(bergy, topic, ingest):
    words = ingest.words(topic.url, "--no-follow")
    assert "warning" not in bergy.run(*words).stderr
    assert "not configured for SASL" in bergy.run(*words, "--kafka", "sasl.mechanism=PLAIN").stderr


def test_each_commit_reports_its_lag(pyiceberg, topic, ingest, table):
    hour = 3_600_000
    start = time.time_ns() // 1_000_000
    for n, age in enumerate([5, 6, 3, 2, 1]):
        topic.send({"id": n}, timestamp=start - age * hour)
    commits = ingest.drain(topic.url, "--batch-rows", 2)
    figures = [(c["records"], c["rows_added"], c["records_behind"], c["lag_ms"] // hour) for c in commits]
    assert figures == [(2, 2, 3, 6), (2, 2, 1, 3), (1, 1, 0, 1)]
    assert all(commit["records_per_second"] > 0 and commit["commit_ms"] >= 0 for commit in commits)
    snapshots = pyiceberg.table(table).snapshots()
    assert [commit["snapshot_id"] for commit in commits] == [snapshot.snapshot_id for snapshot in snapshots]
    position = "bergy.stream.s.position"
    assert snapshots[-1].summary[position] == pyiceberg.table(table).properties[position]
