"""Receivers of alerts, through Apprise. No part of a URL is kept in a name, an error or a log record."""

import logging
from collections.abc import Sequence
from contextvars import ContextVar

from apprise import Apprise, AppriseAsset, NotifyBase, NotifyFormat, NotifyType
from apprise.attachment.memory import AttachMemory
from apprise.logger import quiet_logs

from irinspect.runtime.errors import InputError
from irinspect.watching.alert_messages import Message
from irinspect.watching.environment import expand_variables

MAX_RECEIVERS, MAX_URL_LENGTH = 32, 4000
_is_sending = ContextVar("is_sending", default=False)
for _logger_name in ("urllib3.connection", "urllib3.connectionpool"):  # they log the path, which is often a token
    logging.getLogger(_logger_name).addFilter(lambda _: not _is_sending.get())


class Receiver:
    """One Apprise service. `name` is its position among the URLs, from 1, and the name of the service."""

    def __init__(self, number: int, service: NotifyBase) -> None:
        self.name = f"{number} ({service.service_name})"
        self._apprise = Apprise(service, service.asset)

    def send_message(self, message: Message) -> bool:
        """Send `message` on the calling thread, and return whether the service accepted it."""
        jpeg = message.snapshot_jpeg
        attachment = AttachMemory(jpeg, "snapshot.jpg", "image/jpeg") if jpeg else None
        try:
            with _is_sending.set(True), quiet_logs():
                result = self._apprise.notify(
                    message.body, message.title, NotifyType.WARNING, NotifyFormat.TEXT, attach=attachment
                )
        except Exception:  # a plugin's exception can quote the URL, so it is not logged
            return False
        with result:
            return bool(result)


def create_receivers(urls: Sequence[str]) -> list[Receiver]:
    """Parse Apprise `urls`, which may refer to environment variables as `${NAME}`. Nothing is sent.

    Raises:
        InputError: A URL is invalid. The message gives only its position.
    """
    if len(urls) > MAX_RECEIVERS:
        raise InputError(f"notify (--notify) is limited to {MAX_RECEIVERS} URLs, got {len(urls)}.")
    # With a service timeout, Apprise sends on a pool whose threads Python waits for at exit.
    asset = AppriseAsset(app_id="irinspect", app_desc="irinspect", async_mode=False, service_timeout=0)
    receivers = []
    for number, url in enumerate(urls, 1):
        try:
            receivers.append(Receiver(number, _create_service(expand_variables(url), asset)))
        except InputError as error:
            raise InputError(f"notify (--notify) URL {number}: {error}") from None
    return receivers


def _create_service(url: str, asset: AppriseAsset) -> NotifyBase:
    if len(url) > MAX_URL_LENGTH:
        raise InputError(f"is over the limit of {MAX_URL_LENGTH} characters.")
    with quiet_logs():
        service = Apprise.instantiate(url, asset)
    if service is None:
        raise InputError(
            "is not a valid Apprise URL, or its service needs a Python package that is not installed. "
            "For a webhook, write jsons:// in place of https://, or json:// in place of http://."
        )
    return service
