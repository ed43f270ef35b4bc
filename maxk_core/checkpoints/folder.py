"""A folder whose checkpoints a server offers by name: `maxk --models DIR`."""

import os
import threading
from collections.abc import Hashable
from dataclasses import replace
from functools import cache
from pathlib import Path

from cachetools import LRUCache

from maxk_core.checkpoints.files import CONFIG, read_path
from maxk_core.checkpoints.files.contents import quote, quote_some
from maxk_core.errors import MaxKError
from maxk_core.model.weights import Model

# No zoo model's name ends in one of these, so no file can take its place.
SUFFIXES = (".pth", ".pt", ".ckpt", ".bin", ".safetensors", ".npz", ".tar")
MOST_FILES = 200
MOST_BYTES = 256 * 2**20  # of models in memory; the rest are read again when they are wanted


def _bytes_held(model: Model) -> int:
    # There are three circuit matrices of n × n float64s, and three of n × k.
    circuit_bytes = 3 * 8 * model.n * (model.n + model.k)
    arrays = [*model.parameters.values(), *model.edited.values()]
    return circuit_bytes + sum(array.nbytes for array in arrays)


class Folder:
    """Shared by all visitors. Each call looks at the disk, so changes are noticed at once."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = threading.Lock()  # so that visitors who come together read a file once
        self._models: LRUCache[Hashable, Model] = LRUCache(MOST_BYTES, getsizeof=_bytes_held)
        # For each version of a file: why it was refused, or "" if it opened.
        self._verdicts: LRUCache[Hashable, str] = LRUCache(2 * MOST_FILES)

    def survey(self) -> tuple[list[str], list[str]]:
        """The names of the files that open, and a sentence on each that does not."""
        try:
            listed = self._file_names()
        except MaxKError as error:
            return [], [str(error)]
        names = []
        problems = []
        for name in listed[:MOST_FILES]:
            try:
                path, version = self._locate(name)
                with self._lock:
                    known_good = self._verdicts.get(version) == ""
                if not known_good:
                    self._read(name, path, version)
                names.append(name)
            except MaxKError as error:
                problems.append(str(error))
        if len(listed) > MOST_FILES:
            problems.append(
                f"Only the first {MOST_FILES} of its {len(listed):,} files are offered."
            )
        unlisted = (name for name in self._all_names() if name not in (*listed, CONFIG))
        if others := [name for name in unlisted if (self.path / name).is_file()]:
            problems.append(
                f"A model's file ends in {', '.join(SUFFIXES)}, and these do not: "
                f"{quote_some(others)}."
            )
        return names, problems

    def load(self, name: str) -> Model | None:
        """None unless `name` is in the folder's own listing: it is never taken as a path."""
        if not name.lower().endswith(SUFFIXES) or name not in self._file_names()[:MOST_FILES]:
            return None
        path, version = self._locate(name)
        return self._read(name, path, version)

    def last_read(self, name: str) -> Model | None:
        """What a file held, while that is still in memory, though the file may have gone."""
        with self._lock:
            versions = [model for model in self._models.values() if model.name == name]
        return versions[-1] if versions else None

    def _all_names(self) -> list[str]:
        try:
            paths = [path for path in self.path.iterdir() if not path.name.startswith(".")]
        except OSError as error:
            raise MaxKError(f"The shared folder cannot be listed: {error.strerror}.") from error
        return sorted(path.name for path in paths)

    def _file_names(self) -> list[str]:
        return [name for name in self._all_names() if name.lower().endswith(SUFFIXES)]

    def _locate(self, name: str) -> tuple[Path, Hashable]:
        """The file, and something that changes when it does."""
        cannot = f"Cannot read {quote(name)}."
        if not name.isprintable():
            raise MaxKError(f"{cannot} Its name cannot be put in a link. Rename it.")
        path = Path(os.path.realpath(self.path / name))
        if not path.is_relative_to(os.path.realpath(self.path)):
            raise MaxKError(f"{cannot} It links to outside the folder. Copy the file in instead.")
        try:
            status = path.stat()
        except OSError as error:
            raise MaxKError(f"{cannot} {error.strerror}.") from error
        version = name, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
        config = self.path / CONFIG
        return self.path / name, (version, config.is_file() and config.stat().st_mtime_ns)

    def _read(self, name: str, path: Path, version: Hashable) -> Model:
        with self._lock:
            if refusal := self._verdicts.get(version):
                raise MaxKError(refusal)
            if version not in self._models:
                try:
                    self._models[version] = replace(read_path(path), name=name)
                except MaxKError as error:
                    # Visitors are not told where the server keeps its files.
                    self._verdicts[version] = str(error).replace(quote(str(path)), quote(name))
                    raise MaxKError(self._verdicts[version]) from error
            self._verdicts[version] = ""
            return self._models[version]


def shared_folder() -> Folder | None:
    path = os.environ.get("MAXK_MODELS")
    return _folder_at(path) if path else None


@cache
def _folder_at(path: str) -> Folder:
    return Folder(Path(path))
