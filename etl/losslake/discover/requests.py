"""Reach a URL through fsspec: find its file system, and try a request again when it fails."""

import errno
import time
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from losslake.discover.listing import is_web
from losslake.errors import UsageError
from losslake.masking import mask_text

_ATTEMPTS = 4
_SILENCE_S = 60
_T = TypeVar("_T")


def file_system(url: str, options: Mapping[str, Any]) -> tuple[Any, str]:
    """The file system, and the path within it. Raises OSError if it connects at once and that fails."""
    try:
        import fsspec

        if is_web(url):
            import aiohttp

            # By default a whole request has five minutes, which a large log can outlast.
            patience = aiohttp.ClientTimeout(sock_connect=_SILENCE_S, sock_read=_SILENCE_S)
            return fsspec.filesystem("http", **{"timeout": patience, **options}), url
        system, path = fsspec.core.url_to_fs(url, **options)
    except (ImportError, ValueError) as error:
        advice = (
            "for s3:// and http://, install losslake[remote]; other schemes need their own fsspec package"
        )
        raise UsageError(f"cannot open {mask_text(url)}: {error}; {advice}") from error
    return system, path


def retried(call: Callable[[], _T]) -> _T:
    """Raises OSError, whatever the driver raised."""
    attempt = 1
    while True:
        try:
            return call()
        except UsageError:
            raise
        except Exception as error:  # each driver has errors of its own
            failure = _as_os_error(error)
            is_lasting = isinstance(failure, FileNotFoundError | PermissionError)
            if is_lasting or attempt == _ATTEMPTS or "credentials" in str(error).lower():
                raise failure from error
            time.sleep(0.1 * 3**attempt)
            attempt += 1


def _as_os_error(error: BaseException) -> OSError:
    # Over HTTP, fsspec calls every failure to look a file up "not found", and chains the true one.
    if isinstance(error, FileNotFoundError) and error.__cause__ and is_web(str(error)):
        error = error.__cause__
    if status := getattr(error, "status", None):
        code = {401: errno.EACCES, 403: errno.EACCES, 404: errno.ENOENT, 410: errno.ENOENT}.get(status, 0)
        return OSError(code, f"the server answers {status} {getattr(error, 'message', '')}".rstrip())
    if isinstance(error, FileNotFoundError):
        return OSError(errno.ENOENT, "there is no such object, and none below it")
    code = errno.EACCES if isinstance(error, PermissionError) else 0
    return OSError(code, mask_text(str(error)) or type(error).__name__)
