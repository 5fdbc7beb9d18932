"""List the files at an HTTP URL, following the index pages that servers make for folders."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from html.parser import HTMLParser
from typing import Any
from urllib.parse import unquote, urldefrag, urljoin, urlsplit

from losslake.discover.listing import FOREIGN_MARKS, IGNORED, Listing
from losslake.discover.objects import entry_of
from losslake.discover.requests import file_system, retried
from losslake.masking import mask_text

_THREADS = 4
"""Python's `http.server` drops connections when more than five are waiting."""
_DEEPEST = 32

Info = dict[str, Any]


def list_site(url: str, options: Mapping[str, Any], listing: Listing) -> None:
    """Raises OSError if `url` itself fails. What fails below it is noted in the listing."""
    url = urldefrag(url).url
    system, _ = file_system(url, options)
    info = retried(lambda: system.info(url))
    given = urlsplit(url)
    given = given._replace(path=_decoded(given.path).rstrip("/"))
    if not _is_index(info):
        path = mask_text(given.geturl())
        listing.roots.append(path.rpartition("/")[0])
        listing.named.add(path)
        listing.add(entry_of(path, url, info))
        return
    path = mask_text(given._replace(query="").geturl())
    walk = _Walk(system, listing)
    walk.descend(_redirected(url, info), path, [])
    if not walk.has_found:
        raise FileNotFoundError(0, "it is a page that links to no file below it; give the URL of a log")
    listing.roots.append(path)


class _Walk:
    def __init__(self, system: Any, listing: Listing) -> None:
        self._system, self._listing = system, listing
        self.has_found = False

    def descend(self, url: str, path: str, above: list[object]) -> None:
        """`above` has the contents of each folder on the way here."""
        if len(above) > _DEEPEST:
            raise OSError(0, f"it is over {_DEEPEST} folders deep")
        links = _links_below(url, retried(lambda: self._system.cat_file(url)))
        if not FOREIGN_MARKS.isdisjoint(links):
            return
        folders = {name: link for name, link in links.items() if link.endswith("/")}
        names, files = [name for name in links if name not in folders], []
        with ThreadPoolExecutor(_THREADS) as pool:
            infos = list(pool.map(lambda name: self._look_up(links[name], f"{path}/{name}"), names))
        for name, info in zip(names, infos, strict=True):
            if info and _is_index(info):
                folders[name] = f"{links[name]}/"
            elif info:
                files.append(entry_of(f"{path}/{name}", links[name], info))
        # A server shows a link to a folder above as one more folder, which only its contents give away.
        # Names of folders alone are weak evidence, so those have to come round twice.
        contents = list(links), [(file.size, file.stamp) for file in files]
        if above.count(contents) > (0 if files else 1):
            return
        for file in files:
            self._listing.add(file)
            self.has_found = True
        for name in sorted(folders.keys() - IGNORED):
            try:
                self.descend(folders[name], f"{path}/{name}", [*above, contents])
            except OSError as error:
                self._fail(f"{path}/{name}", "the folder cannot be listed", error)

    def _look_up(self, url: str, path: str) -> Info | None:
        try:
            return retried(lambda: dict(self._system.info(url)))
        except OSError as error:
            self._fail(path, "it cannot be read", error)
            return None

    def _fail(self, path: str, what: str, error: OSError) -> None:
        if not isinstance(error, FileNotFoundError):  # as on a disk, what vanishes is passed over
            self._listing.failures[path] = f"{what}: {error.strerror}"
            self.has_found = True


def _is_index(info: Info) -> bool:
    """A server redirects a folder's URL to the one that ends in a slash."""
    return info.get("mimetype") == "text/html" and urlsplit(info["url"]).path[-1:] in ("/", "")


def _redirected(url: str, info: Info) -> str:
    """Where `url` led, with its user and password if that is the same server."""
    given, final = urlsplit(url), urlsplit(info["url"])
    is_same = (given.scheme, given.hostname, given.port) == (final.scheme, final.hostname, final.port)
    return final._replace(netloc=given.netloc if is_same else final.netloc, path=final.path or "/").geturl()


def _decoded(path: str) -> str:
    return unquote(path, errors="backslashreplace")


def _links_below(url: str, page: bytes) -> dict[str, str]:
    """By name. Links that sort the page, or lead up or to another server, are left out."""
    anchors, folder, found = _Anchors(), urlsplit(url), {}
    anchors.feed(page.decode(errors="replace"))
    for target in anchors.targets:
        try:
            link = urlsplit(urljoin(url, target))
        except ValueError:
            continue
        is_here = link.netloc.rpartition("@")[2] == folder.netloc.rpartition("@")[2]
        inside, whole = _decoded(folder.path), _decoded(link.path)
        name = whole.removeprefix(inside).rstrip("/")
        if is_here and whole.startswith(inside) and name and ".." not in name.split("/") and not link.query:
            found[name] = folder._replace(path=link.path, query="").geturl()
    return dict(sorted(found.items()))


class _Anchors(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.targets: list[str] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag == "a":
            self.targets += [value for name, value in attrs if name == "href" and value]
