"""What the formats for images share: the names of the images' files, and fetching those files."""

import base64
import logging
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

from ls_misc.errors import InputError
from ls_misc.output.examples import Example
from ls_misc.output.formats.training import TrainingWriter
from ls_misc.output.pictures import IMAGE_ENDINGS, ImageFile, embedded, trainable
from ls_misc.progress import advance
from ls_misc.records.tasks import TaskId
from ls_misc.run import Run
from ls_misc.wording import plural

logger = logging.getLogger(__name__)

_IN_QUERY = re.compile(r"[^?]*/(?:local-files|storage-data/uploaded)/?\?(?:d|filepath)=([^&#]*)")
_IN_CLOUD = re.compile(r"[^?]*/(?:resolve|presign)/?\?fileuri=([^&#]*)")
# A scheme with its host or bucket, and the route under which Label Studio serves its uploads.
_ROOT = re.compile(r"^(?:[\w+.-]*:?//[^/]*)?(?:.*?/data(?=/upload/))?")
_NOT_ON_WINDOWS = re.compile(r'[<>:"|?*]')
# In bytes. They leave room for the output folder, and for the number that tells two names apart.
_LONGEST_NAME, _LONGEST_PATH = 230, 700


class ImageWriter(TrainingWriter):
    """Writes images with their regions, and with ``--with-images`` the images' files too."""

    def why_unfit(self, example: Example) -> str | None:
        return None if example.content else "no image in its data"

    def with_files(
        self, run: Run, examples: Sequence[Example], folder: Path | None
    ) -> Sequence[Example]:
        """Return the examples, each with a file's name of its own, and save the files in a folder.

        A task whose image cannot be had is left out. Without a ``folder``, nothing is fetched.
        """
        names, named = _UniqueNames(), []
        failed: dict[TaskId, str] = {}
        if folder:
            logger.info("Fetching %s", plural(len(examples), "image"))
        for number, example in enumerate(examples, 1):
            advance(f"image {number:,} of {len(examples):,}")
            path = self.path_of(example)
            if folder is None:
                named.append(example._replace(file_name=names.take(path)))
                continue
            try:
                file = image_file(run, example.content)
            except InputError as error:
                failed.setdefault(example.task, f"an image that was not fetched, as {error}")
                continue
            if path.suffix.lower() not in IMAGE_ENDINGS:
                path = path.with_name(path.name + file.ending)
            target = folder / (name := names.take(path))
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(file.content)
            named.append(example._replace(file_name=name, size=file.size))
        hint = "Leave out --with-images, and copy the images yourself."
        return self.without_tasks(run, named, failed, hint)

    def path_of(self, example: Example) -> PurePosixPath:
        """Return the path that the image's file has, unless another image has it first."""
        return plain_path(example)


def image_file(run: Run, address: str) -> ImageFile:
    """Return the image at an address, or raise ``InputError`` with the reason why not."""
    return trainable(embedded(address) if address.startswith("data:") else run.download(address))


def plain_path(example: Example) -> PurePosixPath:
    """Return the image's path within its storage, or else a name that is made from its number.

    An address is anybody's text, so no step of the path is empty, hidden or leads upwards.
    """
    steps = list(_plain_steps(_stored_path(example.content)))
    path = "/".join(steps)
    is_usable = steps and path.isprintable() and len(path.encode()) <= _LONGEST_PATH
    if is_usable and all(len(step.encode()) <= _LONGEST_NAME for step in steps):
        return PurePosixPath(path)
    return PurePosixPath(f"image-{example.number}")


def _stored_path(address: str) -> str:
    if address.startswith("data:"):
        return ""
    if found := _IN_QUERY.match(address):
        return unquote(found[1])
    if found := _IN_CLOUD.match(address):
        address = unquote(found[1])
        with suppress(ValueError):
            address = base64.urlsafe_b64decode(address).decode()
    return unquote(_ROOT.sub("", re.split("[?#]", address)[0]))


def _plain_steps(path: str) -> Iterator[str]:
    for step in re.split(r"[/\\]", path):
        if plain := _NOT_ON_WINDOWS.sub("_", step).strip(". "):
            yield plain


class _UniqueNames:
    """Numbers the paths that would clash: ``a.jpg``, ``a-2.png``.

    YOLO finds an image's labels by its path without the ending, and some disks ignore case.
    """

    def __init__(self) -> None:
        self._taken = set[str]()
        self._uses = Counter[str]()

    def take(self, path: PurePosixPath) -> str:
        # A folder that is named like a file could clash with one.
        folders = (
            f"{name}_" if PurePosixPath(name).suffix.lower() in {*IMAGE_ENDINGS, ".txt"} else name
            for name in path.parent.parts
        )
        stem = wanted = "/".join([*folders, path.stem])
        while stem.casefold() in self._taken:
            self._uses[wanted] += 1
            stem = f"{wanted}-{self._uses[wanted] + 1}"
        self._taken.add(stem.casefold())
        return stem + path.suffix
