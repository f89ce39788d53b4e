"""Puts an exception into words for the host."""

import errno
import os
import traceback

from .context import DependencyError
from .host_link import Fields
from .programs import MAY_START_PROGRAMS

MAX_CAUSES = 32
OWN_FOLDER = os.path.dirname(__file__)
REFUSALS = (errno.EACCES, errno.EPERM, errno.EROFS, errno.ENOSYS)
# By name, since the libraries that raise some of them may not be installed.
INTERRUPTIONS = {
    "BrokenPipeError",
    "ConnectionAbortedError",
    "ConnectionResetError",
    "IncompleteRead",
    "ReadTimeout",
    "RemoteProtocolError",
    "SSLEOFError",
    "TimeoutError",
}
NO_WRITING = (
    "(The sandbox lets a skill read only the files in its own folder, and write none. Keep state in "
    'context.cache, or ask for a temporary folder with "filesystem: { scratch: true }".)'
)


def describe_thrown(error: BaseException, params: Fields, secret: str | None) -> Fields:
    """`secret` is one that the code read and did not declare."""
    try:
        chain = _causes_of(error)
        hint = next(filter(None, (_hint_for(link, params) for link in chain)), "")
        kind = _kind_of(error, chain)
        if secret and not hint and kind == "error":
            hint = (
                f"(The code read the secret {secret}, which skill.yaml does not declare. "
                f'Add "required_secrets: [{secret}]".)'
            )
        words = str(error) if kind == "invalid-input" else _words_of(error, chain)
        return {
            "kind": kind,
            "message": tidy(f"{words} {hint}".strip(), params),
            "stack": tidy(_stack_of(error), params),
            "retryable": getattr(error, "retryable", True) is not False,
            "noEffect": getattr(error, "effect", None) == "none",
            "interrupted": any(base.__name__ in INTERRUPTIONS for link in chain for base in type(link).__mro__),
            "dependency": error.call_id if isinstance(error, DependencyError) else None,
        }
    except Exception:
        return {"kind": "error", "message": "The code raised an exception that cannot be read."}


def tidy(text: str, params: Fields) -> str:
    """Shows paths relative to the skill, since the sandbox's private folder means nothing to the author."""
    return text.replace(f"{params['root']}/", "")[: params["textLength"]]


def _causes_of(error: BaseException) -> list[BaseException]:
    """HTTP libraries keep the first error in any of these places."""
    chain = [error]
    for link in chain:
        for cause in (link.__cause__, link.__context__, *link.args, *getattr(link, "exceptions", ())):
            if isinstance(cause, BaseException) and len(chain) < MAX_CAUSES and cause not in chain:
                chain.append(cause)
    return chain


def _kind_of(error: BaseException, chain: list[BaseException]) -> str:
    if isinstance(error, DependencyError):
        return "error"
    if getattr(error, "code", None) == "INVALID_INPUT":
        return "invalid-input"
    return "network-denied" if any(getattr(link, "code", None) == "NETWORK_DENIED" for link in chain) else "error"


def _words_of(error: BaseException, chain: list[BaseException]) -> str:
    """The text of a KeyError says little without its name, and "connection failed" little without its cause."""
    words = str(error)
    if type(error) is not Exception and not isinstance(error, DependencyError):
        words = f"{type(error).__name__}: {words}".removesuffix(": ")
    last = chain[-1]
    if isinstance(last, OSError) and last.strerror and last.strerror not in words:
        words += f": {last.strerror}"
    return words


def _hint_for(error: BaseException, params: Fields) -> str | None:
    if isinstance(error, ModuleNotFoundError):
        return "(List its package in the skill's requirements.txt.)"
    if isinstance(error, FileNotFoundError) and "No usable temporary directory" in str(error):
        return NO_WRITING
    starts = any(frame.f_globals.get("__name__") == "subprocess" for frame, _ in traceback.walk_tb(error.__traceback__))
    if starts and MAY_START_PROGRAMS:
        return _program_hint(error)
    if not isinstance(error, OSError) or error.errno not in REFUSALS or hasattr(error, "code"):
        return None
    if starts:
        return (
            '(The sandbox lets a skill start no programs unless it lists them in skill.yaml, as in "programs: [git]".)'
        )
    if error.filename is None:
        return "(The sandbox does not allow this operation.)"
    if "folderHint" in params:
        return str(params["folderHint"])
    if _is_outside_read(os.path.abspath(str(error.filename)), params):
        return (
            "(The sandbox lets a skill use only the files in its own folder. Put the file there, or pass it in an "
            'input field with "format: file".)'
        )
    if "scratch" in params:
        return "(The sandbox lets this skill read its own folder, and write in tempfile.gettempdir().)"
    return NO_WRITING


def _program_hint(error: BaseException) -> str | None:
    if isinstance(error, FileNotFoundError | PermissionError):
        return (
            '(The program or its working folder is missing or out of reach. List it under "programs" in skill.yaml, '
            'and "skillyard check" says what it needs.)'
        )
    # The text of a CalledProcessError leaves out why the program failed. A cut at the start could halve a secret.
    printed = getattr(error, "stderr", None) or ""
    return (printed.decode(errors="replace") if isinstance(printed, bytes) else printed).strip()


def _is_outside_read(file: str, params: Fields) -> bool:
    """The error does not say how the file was opened. But a read is refused only where it exists, and is not ours."""
    if any(file.startswith(f"{params[own]}/") for own in ("root", "scratch") if own in params):
        return False
    try:
        os.stat(file)
    except OSError as error:
        return error.errno != errno.ENOENT
    return True


def _stack_of(error: BaseException) -> str:
    """Without the errors that led here, which would push the author's own lines past the limit on length."""
    own = (f'  File "{OWN_FOLDER}', '  File "<frozen ')
    parts = [part for part in traceback.format_exception(error, chain=False) if not part.startswith(own)]
    return "".join(parts).strip() if any('File "' in part for part in parts) else ""
