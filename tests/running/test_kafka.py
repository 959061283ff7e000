"""Against librdkafka's own cluster, which a producer starts on loopback."""

import json
import runpy
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
from confluent_kafka import Consumer, Producer, TopicPartition

import streamkit
from streamkit.kafka import client
from tests.running.sensors import answers, cli

EXAMPLE = Path(__file__).parents[2] / "examples/fleet.py"


class Cluster:
    def __init__(self):
        self.producer = Producer({"test.mock.num.brokers": 1, "log_level": 0})
        (broker,) = self.producer.list_topics(timeout=10).brokers.values()
        self.address = f"{broker.host}:{broker.port}"

    def url(self, topic="in", options="?stop=end"):
        return f"kafka://{self.address}/{topic}{options}"

    def send(self, messages, partition=0):
        for each in messages:
            text = json.dumps(each) if isinstance(each, dict) else each
            self.producer.produce("in", text, partition=partition)
        self.producer.flush()

    def consumer(self):
        return Consumer({"bootstrap.servers": self.address, "group.id": "watchers"})

    def read(self, topic, count):
        consumer = self.consumer()
        consumer.assign([TopicPartition(topic, each, 0) for each in range(4)])
        found = consumer.consume(count, 10)
        consumer.close()
        return found


@pytest.fixture
def cluster(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Cluster()


def rows(start, stop):
    return [{"host": f"h{n % 2}", "load": n * 37 % 101 + 0.5} for n in range(start, stop)]


def run(stream, *options, status=0):
    return cli("run", "--learner", "gaussian", "--stream", stream, *options, status=status)


def test_the_example_ends_with_the_incidents_of_an_unbroken_run(cluster, capsys):
    runpy.run_path(str(EXAMPLE), run_name="__main__")
    heading, *found = capsys.readouterr().out.splitlines()
    assert "11,900 messages alike" in heading
    faults = {("web-2", "anomaly"), ("web-5", "stuck"), ("web-7", "silent")}
    assert faults <= {tuple(line.split()[:2]) for line in found}
    assert len(found) <= 5


def test_a_bad_message_is_answered_as_skipped(cluster):
    huge = json.dumps({f"k{n}": 1 for n in range(21_000)})
    bad = [b"", None, b"\xff{", b"{oops", b'{"load": "x"}', b"[1]", huge, b'{"a":1}{"a":2}']
    cluster.send([*rows(0, 50), *bad, b'{\r\n"load": 3\n}'])
    result = run(cluster.url())
    found = answers(result)
    assert found.offset.tolist() == list(range(59))
    assert (found.status == "skipped").tolist() == [False] * 50 + [True] * 8 + [False]
    assert "in, partition 0, offset 53: this is not JSON" in result.stderr


def test_each_process_takes_its_own_partitions_and_goes_on(cluster):
    cluster.send(rows(0, 30), 0)
    cluster.send(rows(0, 20), 1)
    Path("kafka.conf").write_text("# Ours\ngroup.id = watchers\nsasl.password=hunter2\n")
    options = ["--checkpoint", "m.sk", "--kafka-config", "kafka.conf"]
    url = cluster.url(options="?partitions=1&stop=end")
    assert answers(run(url, *options)).offset.tolist() == list(range(20))
    cluster.send(rows(20, 25), 1)
    result = run(url, *options)
    assert answers(result)[["partition", "offset"]].to_numpy().tolist() == [
        [1, n] for n in range(20, 25)
    ]
    assert b"hunter2" not in Path("m.sk").read_bytes() + result.stderr.encode()
    consumer = cluster.consumer()
    assert consumer.committed([TopicPartition("in", 1)], 10)[0].offset == 25
    consumer.close()
    assert "no partition 9" in run(cluster.url(options="?partitions=9"), status=1).stderr
    other = Cluster()
    other.send(rows(0, 3), 1)
    assert "another topic" in run(other.url(), *options, status=1).stderr


def test_answers_keep_a_key_whose_column_is_named_like_a_field(cluster):
    cluster.send([{"kind": x["host"], "load": x["load"]} for x in rows(0, 20)])
    run(cluster.url(), "--by", "kind", "--output", cluster.url("out", ""))
    messages = cluster.read("out", 20)
    assert [x.key().decode() for x in messages] == [json.loads(x.value())["kind"] for x in messages]


def test_answers_and_incidents_go_to_topics_under_their_keys(cluster):
    cluster.send([*rows(0, 600), {"host": "h1", "load": 1e4}])
    run(
        cluster.url(),
        *("--by", "host", "--threshold", 10),
        "--output",
        cluster.url("out", ""),
        "--incidents",
        cluster.url("pages", ""),
    )
    messages = cluster.read("out", 601)
    found = [json.loads(each.value()) for each in messages]
    assert sorted(each["offset"] for each in found) == list(range(601))
    assert [each.key().decode() for each in messages] == [each["host"] for each in found]
    page = json.loads(cluster.read("pages", 1)[0].value())
    assert (page["host"], page["offset"], page["values"]) == ("h1", 600, [1e4])


def test_fit_and_evaluate_stop_at_the_end(cluster):
    cluster.send(rows(0, 300))
    assert streamkit.fit("gaussian", cluster.url(options=""), by="host")["h0"].n_rows == 150
    assert streamkit.evaluate("gaussian", cluster.url(options="")).runs[0].points == 300


@pytest.mark.parametrize(
    ("address", "settings", "words"),
    [
        ("kafka://me:hunter2@127.0.0.1:1/in", "", "passwords and other settings go in"),
        ("kafka://127.0.0.1:1", "", "kafka://HOST:PORT/TOPIC"),
        (None, "security.protocol=hunter2", "security.protocol"),
        (None, "a=b\nhunter2 !", "line 2: expected name=value"),
    ],
)
def test_mistakes_are_named_without_the_secret(cluster, address, settings, words):
    Path("kafka.conf").write_text(settings)
    told = run(
        address or cluster.url(), "--kafka-config", "kafka.conf", status=2 if address else 1
    ).stderr
    assert words in told
    assert "hunter2" not in told


def test_a_broker_that_does_not_answer_is_an_error(cluster, monkeypatch):
    monkeypatch.setattr(client, "PATIENCE", 0.5)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"kafka://127.0.0.1:{silent.getsockname()[1]}/in"
        assert f"Error: {url}: " in run(url, status=1).stderr


def test_a_lost_broker_is_told_of_and_loses_nothing(cluster):
    cluster.send(rows(0, 200))
    options = (
        f"--stream {cluster.url(options='')} --checkpoint m.sk --output a.csv --metrics m.prom"
    )
    command = [sys.executable, "-m", "streamkit", "run", "--learner", "gaussian", *options.split()]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as service:
        while not (Path("m.prom").exists() and "rows_total 200" in Path("m.prom").read_text()):
            assert service.poll() is None
            time.sleep(0.1)
        del cluster.producer
        assert any("trying again" in line for line in service.stderr)
        service.terminate()
    assert service.returncode == 143
    assert streamkit.load("m.sk").progress.offsets == {"in, partition 0": 200}
    assert len(Path("a.csv").read_text().splitlines()) == 201
