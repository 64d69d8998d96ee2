"""Kafka's Metadata request in version 10, the first to give topic ids. aiokafka stops at version 5.

A topic that is deleted and created again keeps its name and gets a new id (KIP-516).
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from aiokafka import AIOKafkaClient, errors
from aiokafka.protocol.api import Request, RequestStruct, Response
from aiokafka.protocol.metadata import MetadataRequest_v4
from aiokafka.protocol.types import Boolean, CompactArray, CompactString, Int16, Int32, Int64, Schema, TaggedFields

_TEXT, _NODES, _TAGS = CompactString("utf-8"), CompactArray(Int32), ("tags", TaggedFields)
_TOPIC_ID = (("id_high", Int64), ("id_low", Int64))
_PARTITIONS = CompactArray(
    ("error_code", Int16),
    ("partition", Int32),
    ("leader", Int32),
    ("leader_epoch", Int32),
    ("replicas", _NODES),
    ("isr", _NODES),
    ("offline_replicas", _NODES),
    _TAGS,
)


class _ResponseV10(Response):  # type: ignore[misc]
    API_KEY, API_VERSION = 3, 10
    SCHEMA = Schema(
        ("throttle_time_ms", Int32),
        ("brokers", CompactArray(("node_id", Int32), ("host", _TEXT), ("port", Int32), ("rack", _TEXT), _TAGS)),
        ("cluster_id", _TEXT),
        ("controller_id", Int32),
        (
            "topics",
            CompactArray(
                ("error_code", Int16),
                ("topic", _TEXT),
                *_TOPIC_ID,
                ("is_internal", Boolean),
                ("partitions", _PARTITIONS),
                ("topic_authorized_operations", Int32),
                _TAGS,
            ),
        ),
        ("cluster_authorized_operations", Int32),
        _TAGS,
    )


class _RequestV10(RequestStruct):  # type: ignore[misc]
    API_KEY, API_VERSION, FLEXIBLE_VERSION, RESPONSE_TYPE = 3, 10, True, _ResponseV10
    SCHEMA = Schema(
        ("topics", CompactArray(*_TOPIC_ID, ("topic", _TEXT), _TAGS)),
        ("allow_auto_topic_creation", Boolean),
        ("include_cluster_authorized_operations", Boolean),
        ("include_topic_authorized_operations", Boolean),
        _TAGS,
    )


class _Request(Request[MetadataRequest_v4 | _RequestV10]):  # type: ignore[misc]
    """The connection picks the latest of these versions that its broker knows. Neither creates a topic."""

    API_KEY = 3

    def __init__(self, names: Sequence[str]) -> None:
        self._names = names

    def build(self, request_struct_class: Any) -> Any:
        if request_struct_class is _RequestV10:
            return _RequestV10([(0, 0, name, {}) for name in self._names], False, False, False, {})
        return MetadataRequest_v4(self._names, False)


class TopicMetadata(NamedTuple):
    id: str
    """Empty on a broker that has no topic ids."""
    partitions: int


class Metadata(NamedTuple):
    cluster_id: str
    brokers: int
    topics: dict[str, TopicMetadata]
    """Those that exist, by name."""


async def read_metadata(client: AIOKafkaClient, names: Sequence[str]) -> Metadata:
    answer = (await client.send(client.get_random_node(), _Request(names))).to_object()
    topics = {}
    for topic in answer["topics"]:
        if topic["error_code"] == 0:
            halves = (topic.get("id_high", 0), topic.get("id_low", 0))
            id = "".join(f"{half % 2**64:016x}" for half in halves) if any(halves) else ""
            topics[topic["topic"]] = TopicMetadata(id, len(topic["partitions"]))
        elif topic["error_code"] != errors.UnknownTopicOrPartitionError.errno:
            raise errors.for_code(topic["error_code"])(f"Describe on {topic['topic']}")
    return Metadata(answer["cluster_id"] or "", len(answer["brokers"]), topics)
