"""An adaptation's run folder: what was asked for, the work in progress, and the outcome."""

import shutil
from pathlib import Path

import msgspec

from hpe_tf.adaptation.evidence import Evidence
from hpe_tf.errors import HpeError
from hpe_tf.files import replacing
from hpe_tf.runtime.model_file import RUN_EXPORT
from hpe_tf.versions import decode_versioned

FORMAT_VERSION = 1


class Request(msgspec.Struct, frozen=True):
    footage: str
    model: str
    """Hashes of the two."""
    steps: int


class Outcome(msgspec.Struct, frozen=True, kw_only=True):
    verdict: str
    pose_adapted: bool
    detector_adapted: bool
    faces: int
    """How many distinct faces the training footage gave."""
    found_before: float | None = None
    found_after: float | None = None
    """The share of the frames kept aside in which a face is found."""
    before: Evidence | None = None
    after: Evidence | None = None
    """For the starting and the trained pose model, whichever was chosen. None if they were never compared."""
    unreadable: tuple[str, ...] = ()


class _Record(msgspec.Struct, kw_only=True):
    format_version: int = FORMAT_VERSION
    request: Request
    outcome: Outcome | None = None


class AdaptFolder:
    def __init__(self, path: Path, request: Request) -> None:
        self.path, self._request, self._record = path, request, path / "adapt.json"
        self.model, self.report, self.work = path / RUN_EXPORT, path / "report.html", path / "work"

    def outcome(self) -> Outcome | None:
        """Return a finished run's outcome. Refuse a folder that holds anything but this request's work."""
        others = [file for file in self.path.glob("[!.]*") if file != self._record]
        if not self._record.exists():
            if others:
                raise HpeError(f"{self.path} is not empty and is not an adaptation; choose another folder")
            return None
        try:
            record = decode_versioned(self._record, self._record.read_bytes(), _Record, FORMAT_VERSION)
        except msgspec.DecodeError as error:
            raise HpeError(f"{self._record} is damaged ({error}); choose another folder") from None
        changed = [
            name for name in Request.__struct_fields__ if getattr(record.request, name) != getattr(self._request, name)
        ]
        # A run that only handed the starting model back has nothing to lose.
        kept = record.outcome and not (record.outcome.pose_adapted or record.outcome.detector_adapted)
        if changed and others and not (kept and "model" not in changed):
            raise HpeError(f"{self.path} holds an adaptation that differs in its {changed[0]}; choose another folder")
        return record.outcome if self.model.exists() and not changed else None

    def write(self, outcome: Outcome | None = None) -> None:
        with replacing(self._record) as partial:
            record = _Record(request=self._request, outcome=outcome)
            partial.write_bytes(msgspec.json.format(msgspec.json.encode(record)) + b"\n")

    def clear_work(self) -> None:
        shutil.rmtree(self.work, ignore_errors=True)
