"""The framing of packets. `test_session.py` holds the same code to real brokers."""

from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from firedamp.bus import packets

sizes = st.sampled_from([0, 1, 120, 127, 128, 16_380, 16_384])
publications = st.tuples(st.text(max_size=5), sizes.map(bytes), st.booleans(), st.integers(0, 300))


@given(st.lists(publications, max_size=6), st.booleans(), st.lists(st.integers(0, 400)))
def test_packets_come_out_whole_wherever_the_stream_is_cut(sent, version_5, cuts):
    stream = b"\xd0\x00".join(packets.publish(*each, version_5) for each in sent)
    reader, received = packets.PacketReader(version_5), []
    for start, end in pairwise([0, *sorted(cuts), None]):
        messages, packet_ids, _ = reader.feed(stream[start:end], 7)
        received += [
            (message.topic, message.payload, message.retained, int.from_bytes(packet_id))
            for message, packet_id in zip(messages, packet_ids, strict=True)
        ]
    assert received == sent


def test_a_length_without_end_is_refused():
    with pytest.raises(ValueError, match="more than four bytes"):
        packets.PacketReader(version_5=True).feed(b"\x30\xff\xff\xff\xff", 0)
