"""What waits in a worker's file goes with its site to another worker."""

import threading

from firedamp.domain.points import Point
from firedamp.notices.notifier import Notifier
from firedamp.runtime.health import Monitor
from firedamp.runtime.service import background
from firedamp.settings.notifications import NotificationSettings
from firedamp.state.database import Database
from firedamp.state.moving import take_over
from firedamp.state.outbox import Outbox
from firedamp.state.records import Records
from support.samples import alarm
from support.waiting import wait_until
from support.webhook import Webhook

LEAKS = [alarm().model_copy(update={"site": site, "id": site}) for site in ("north", "south")]
POINTS = [Point("alarm_event", leak.key._asdict(), 1, {"id": leak.id}) for leak in LEAKS]


def test_a_notice_that_waited_is_sent_once_by_the_worker_that_takes_its_site(tmp_path):
    old, new = Database(tmp_path / "old.db"), Database(tmp_path / "new.db")
    with Webhook() as hook:
        settings = NotificationSettings(url=hook.url)
        notifier = Notifier(settings, old, Monitor("stream"))
        notifier.submit(LEAKS)
        notifier.save()
        Outbox(old).add_points(POINTS)
        for leak in LEAKS:
            Records(old).save(leak.key, {"marks_made": 1}, 1)

        assert take_over(new, old.path, ["north"]) == {"north": True}
        assert Outbox(new).waiting_points() == POINTS[:1]
        notifier = Notifier(settings, new, Monitor("stream"))
        with background(notifier.run, threading.Event()):
            wait_until(hook.titles)
            notifier.catch_up(LEAKS[:1])
            notifier.submit([alarm("last", zone="last")])
            wait_until(lambda: "last" in hook.titles()[-1])
        assert hook.titles()[:-1] == ["Leak at north, boiler (high)"]
