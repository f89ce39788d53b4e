"""The argument of a skill's functions. What asks the host is awaited in async code, and blocks in plain code."""

import json
import math
import re
import threading
import time
from functools import cached_property
from types import MappingProxyType
from typing import Any

from .encode import encode
from .files import CallFiles, References
from .host_link import Fields, HostLink, Semaphore
from .printing import Logger
from .waiting import outcome_of

# After this many reports, a call's progress is thinned out.
FREE_PROGRESS_REPORTS = 100
PROGRESS_EVERY_SECONDS = 0.05


class DependencyError(Exception):
    """What `invoke` raises when the call that it made has failed."""

    def __init__(self, error: Fields, call_id: str) -> None:
        super().__init__(error["message"])
        self.code: str = error["code"]
        self.retryable: bool = error["retryable"]
        self.details: Fields = error.get("details", {})
        self.call_id = call_id


class Signal(threading.Event):
    """Set on timeout or cancellation."""

    reason: str | None = None

    @property
    def aborted(self) -> bool:
        return self.is_set()


class Cache:
    def __init__(self, link: HostLink, call: int | None) -> None:
        self._link = link
        self._call = call

    def get(self, key: str, default: object = None) -> Any:
        answer = self._link.request("cache.get", call=self._call, key=key)
        return outcome_of(answer, lambda text: default if text is None else json.loads(text))

    def set(self, key: str, value: object, ttl_seconds: float | None = None) -> Any:
        text = encode(value, "value")
        return outcome_of(self._link.request("cache.set", call=self._call, key=key, value=text, ttlSeconds=ttl_seconds))

    def delete(self, key: str) -> Any:
        return outcome_of(self._link.request("cache.delete", call=self._call, key=key))


class SecretReads(dict[str, str]):
    """Notes a secret that one call asked for and the manifest does not declare."""

    def __init__(self, given: Fields, declared: Fields) -> None:
        super().__init__(given)
        self._declared = declared
        self.undeclared: str | None = None

    def __missing__(self, name: str) -> str:
        if name not in self._declared and re.fullmatch(r"\w{1,100}", str(name), re.ASCII):
            self.undeclared = self.undeclared or name
        raise KeyError(name)

    def get(self, name: str, default: Any = None) -> Any:
        try:
            return self[name]
        except KeyError:
            return default


class InitContext:
    """The argument of `on_init`. It has no caller, so it gets no user's secrets."""

    def __init__(self, link: HostLink, params: Fields, logger: Logger, call: int | None = None) -> None:
        self.logger = logger
        self.cache = Cache(link, call)
        self.config: Fields = params["config"]
        self.folders = MappingProxyType(params["folders"])
        self._reads = SecretReads(params["initSecrets" if call is None else "secrets"], params["secrets"])
        self.secrets = MappingProxyType(self._reads)


class Context(InitContext):
    def __init__(
        self, link: HostLink, params: Fields, logger: Logger, call: int, facts: Fields, references: References
    ) -> None:
        super().__init__(link, params, logger, call)
        self.signal = Signal()
        self.call_id: str = facts["callId"]
        self.trace_id: str = facts["traceId"]
        self.user_id: str = facts["userId"]
        self.session_id: str | None = facts.get("sessionId")
        self.idempotency_key: str | None = facts.get("idempotencyKey")
        self.attempt: int = facts["attempt"]
        self.caller: Fields = {"tenant": None, "chat": None, **facts["caller"]}
        self._link = link
        self._call = call
        self._text_length: int = params["textLength"]
        self._references = references
        self._invokes = Semaphore(params["openInvokes"])
        self._reports = 0
        self._reported_at = 0.0

    @cached_property
    def files(self) -> CallFiles:
        return CallFiles(self._link, self._call, self._references)

    def progress(self, done: float, total: float | None = None, message: str | None = None) -> None:
        self._reports += 1
        now = time.monotonic()
        hurried = self._reports > FREE_PROGRESS_REPORTS and now - self._reported_at < PROGRESS_EVERY_SECONDS
        if not math.isfinite(done) or (hurried and done != total):
            return
        self._reported_at = now
        self._link.notify(
            "progress",
            call=self._call,
            done=float(done),
            total=float(total) if total is not None and math.isfinite(total) else None,
            message=None if message is None else str(message)[: self._text_length],
        )

    def invoke(self, id: str, input: object = None) -> Any:
        plain = json.loads(encode({} if input is None else input, "input"))
        return outcome_of(self._link.request("invoke", self._invokes, call=self._call, skill=id, input=plain), _output)

    def emit(self, event: str, data: object = None) -> Any:
        text = encode({} if data is None else data, "data")
        return outcome_of(self._link.request("emit", call=self._call, event=event, data=text))

    def token(self, audience: str) -> Any:
        return outcome_of(self._link.request("token", call=self._call, audience=audience))


def _output(answer: Fields) -> Any:
    if "error" in answer:
        raise DependencyError(answer["error"], answer["callId"])
    return answer["output"]
