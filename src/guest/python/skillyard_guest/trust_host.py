"""Trusts the host, which answers in the place of sealed hosts."""

import functools
import weakref
from collections.abc import Callable
from typing import Any


def trust_host(authority: str) -> None:
    """Many libraries bring their own list of authorities, so the host's is added to each context as it is used."""
    import ssl

    trusting: weakref.WeakSet[ssl.SSLContext] = weakref.WeakSet()

    def with_authority(wrap: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(wrap)
        def wrapped(context: ssl.SSLContext, *args: Any, **options: Any) -> Any:
            if context not in trusting:
                context.load_verify_locations(cadata=authority)
                trusting.add(context)
            return wrap(context, *args, **options)

        return wrapped

    for name in ("wrap_socket", "wrap_bio"):
        setattr(ssl.SSLContext, name, with_authority(getattr(ssl.SSLContext, name)))
