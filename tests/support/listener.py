"""A plain paho client, which shares no code with the product's bus."""

import json
import threading

import paho.mqtt.client as mqtt

from support.waiting import wait_until


class Listener:
    """Collects every message on the given filters, and publishes."""

    def __init__(self, port, *filters, login=None):
        self.messages = []
        self._ready = threading.Event()
        self._client = mqtt.Client(mqtt.CallbackAPIVersion.VERSION2)
        if login:
            self._client.username_pw_set(*login)
        subscriptions = [(topic, 1) for topic in filters or ["nothing"]]
        self._client.on_connect = lambda client, *_: client.subscribe(subscriptions)
        self._client.on_subscribe = lambda *_: self._ready.set()
        self._client.on_message = lambda _, __, message: self.messages.append(message)
        self._client.reconnect_delay_set(1, 1)
        self._client.connect_async("127.0.0.1", port)

    def __enter__(self):
        self._client.loop_start()
        wait_until(self._ready.is_set, "the listener's subscription")
        return self

    def __exit__(self, *_):
        self._client.disconnect()
        self._client.loop_stop()

    def publish(self, topic, payload, retain=False):
        body = payload if isinstance(payload, str | bytes) else json.dumps(payload)
        self._client.publish(topic, body, qos=1, retain=retain).wait_for_publish(60)

    def payloads(self, topic_filter="#"):
        """The JSON bodies received so far."""
        return [
            json.loads(message.payload)
            for message in list(self.messages)
            if message.payload and mqtt.topic_matches_sub(topic_filter, message.topic)
        ]
