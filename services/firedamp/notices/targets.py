"""A place that notices go to. Its URL is a secret, so messages call it by its name."""

import logging

from firedamp.domain.errors import FiredampError
from firedamp.notices.wording import Letter, Notice
from firedamp.settings.notifications import NotificationSettings, Route, Target


class Destination:
    def __init__(self, name: str, route: Route) -> None:
        import apprise  # It takes most of a second to load, which only its users should pay.

        # Silence their logs, which quote secret URLs and servers' replies.
        for library in ("apprise", "urllib3"):
            logging.getLogger(library).propagate = False
            logging.getLogger(library).handlers = [logging.NullHandler()]
        self.name = name
        self.url = _url_of(route)
        self.after_s = route.after_s
        self._route = route
        asset = apprise.AppriseAsset(app_id="Firedamp", app_desc="Firedamp", async_mode=False)
        self._apprise = apprise.Apprise(asset=asset)
        if not self._apprise.add(self.url):
            raise FiredampError(
                f"Apprise cannot use the URL of the notification target {name!r}; "
                "a plain webhook is json://HOST/PATH, or jsons:// for HTTPS"
            )

    def wants(self, notice: Notice) -> bool:
        route, kind = self._route, notice.kind
        zone = route.zones[0] if notice.any_zone and route.zones else notice.zone
        return (
            (route.takes(kind, notice.site, zone) if notice.site else kind in route.kinds)
            and notice.severity.rank >= route.min_severity.rank
            and (route.endings or not (notice.ended or notice.returned))
        )

    def send(self, letter: Letter) -> bool:
        """Whether the service took it. Apprise reports every failure this way, and raises none."""
        return bool(
            self._apprise.notify(
                letter.body, letter.title, notify_type=letter.tone, body_format="text"
            )
        )


def destinations_of(settings: NotificationSettings) -> list[Destination]:
    return [Destination(name, route) for name, route in settings.routes().items()]


def _url_of(route: Route) -> str:
    if isinstance(route, Target) and route.url_file:
        try:
            return route.url_file.read_text(encoding="utf-8-sig", errors="replace").strip()
        except OSError as error:
            raise FiredampError(f"cannot read {route.url_file}: {error.strerror}") from error
    return route.url.get_secret_value() if route.url else ""
