"""The topics and the protobuf messages of Sparkplug B, version 3.0.

The published Python bindings each pin an old paho or protobuf, so the fields that are read are
declared here. A test holds them to Eclipse Tahu's definition.
"""

from enum import IntEnum, StrEnum
from typing import Any, NamedTuple

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from google.protobuf.message import DecodeError

from firedamp.payloads.values import PayloadError, check_size

NAMESPACE = "spBv1.0"


class MessageType(StrEnum):
    NODE_BIRTH = "NBIRTH"
    NODE_DATA = "NDATA"
    NODE_DEATH = "NDEATH"
    DEVICE_BIRTH = "DBIRTH"
    DEVICE_DATA = "DDATA"
    DEVICE_DEATH = "DDEATH"


class DataType(IntEnum):
    INT8 = 1
    INT16 = 2
    INT32 = 3
    INT64 = 4
    UINT8 = 5
    UINT16 = 6
    UINT32 = 7
    UINT64 = 8
    FLOAT = 9
    DOUBLE = 10
    BOOLEAN = 11
    STRING = 12


class Address(NamedTuple):
    """Who sent a message. `device` is empty for the edge node itself."""

    group: str
    node: str
    device: str = ""

    @property
    def of_node(self) -> "Address":
        return Address(self.group, self.node)

    def topic(self, kind: str) -> str:
        return "/".join([NAMESPACE, self.group, kind, *filter(None, (self.node, self.device))])

    def __str__(self) -> str:
        return "/".join(filter(None, self))


_KINDS = {kind.value: kind for kind in MessageType}


def parse_topic(topic: str) -> tuple[MessageType, Address] | None:
    """None for commands, and for the state of other hosts."""
    match topic.split("/"):
        case [_, group, name, *names] if name in _KINDS and all(names):
            if len(names) == (1 if name.startswith("N") else 2):
                return _KINDS[name], Address(group, *names)
    return None


FIELDS = {
    "Payload": {"timestamp": (1, "uint64"), "metrics": (2, "Metric*"), "seq": (3, "uint64")},
    "Metric": {
        "name": (1, "string"),
        "alias": (2, "uint64"),
        "timestamp": (3, "uint64"),
        "datatype": (4, "uint32"),
        "is_historical": (5, "bool"),
        "is_null": (7, "bool"),
        "properties": (9, "PropertySet"),
        "int_value": (10, "uint32"),
        "long_value": (11, "uint64"),
        "float_value": (12, "float"),
        "double_value": (13, "double"),
        "boolean_value": (14, "bool"),
        "string_value": (15, "string"),
        "template_value": (18, "Template"),
    },
    "PropertySet": {"keys": (1, "string*"), "values": (2, "PropertyValue*")},
    "PropertyValue": {"int_value": (3, "uint32"), "string_value": (8, "string")},
    "Template": {"metrics": (2, "Metric*"), "is_definition": (5, "bool")},
}
"""Each field's number and type. A star marks a repeated one, and the `*_value`s are a oneof."""


def _payload_class() -> Any:
    declaration = descriptor_pb2.FieldDescriptorProto
    file = descriptor_pb2.FileDescriptorProto(name="sparkplug_b.proto")
    for message_name, fields in FIELDS.items():
        message = file.message_type.add(name=message_name)
        if "int_value" in fields:
            message.oneof_decl.add(name="value")
        for name, (number, starred) in fields.items():
            label = declaration.LABEL_REPEATED if "*" in starred else declaration.LABEL_OPTIONAL
            field = message.field.add(name=name, number=number, label=label)
            if (type_name := starred.rstrip("*")) in FIELDS:
                field.type, field.type_name = declaration.TYPE_MESSAGE, f".{type_name}"
            else:
                field.type = declaration.Type.Value(f"TYPE_{type_name.upper()}")
            if name.endswith("_value"):
                field.oneof_index = 0
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("Payload"))


Payload = _payload_class()


def parse_payload(data: bytes) -> Any:
    check_size(data)
    try:
        return Payload.FromString(data)
    except DecodeError:
        raise PayloadError("the payload is not Sparkplug B's protobuf") from None


def rebirth_request(node: Address, time_ms: int) -> tuple[str, bytes]:
    """The topic and payload that ask a node to send its births again."""
    payload = Payload(timestamp=time_ms)
    payload.metrics.add(
        name="Node Control/Rebirth",
        timestamp=time_ms,
        datatype=DataType.BOOLEAN,
        boolean_value=True,
    )
    return node.topic("NCMD"), payload.SerializeToString()
