"""Training a job to its last step, with reports, checkpoints and a clean stop."""

import contextlib
import logging
import signal
import threading
import time
from collections.abc import Iterator

import keras
from tensorboard.summary import Writer
from tqdm import tqdm

from hpe_tf.errors import HpeError
from hpe_tf.training.backend import assign, same_on_all_workers
from hpe_tf.training.batches import Batches
from hpe_tf.training.divergence import divergence
from hpe_tf.training.job import Job
from hpe_tf.training.run_folder import Report, RunFolder
from hpe_tf.training.settings import Training

log = logging.getLogger(__name__)


class Loop:
    """Calls `fit` for one report's steps at a time, and checks, logs and saves in between."""

    def __init__(self, job: Job, training: Training, folder: RunFolder, chief: bool) -> None:
        self.job, self.training, self.folder, self.chief = job, training, folder, chief
        self.trainer = job.trainer
        self.variables = [*self.trainer.weights, *self.trainer.optimizer.variables]
        self._restore()
        if not same_on_all_workers(self.step):
            raise HpeError(f"the workers see different checkpoints; {folder.path} must be on a disk that they share")
        self.saved_step, self.saved_at = self.step, time.monotonic()

    @property
    def step(self) -> int:
        return int(self.trainer.step.numpy())

    def _restore(self) -> None:
        state, self.history = self.folder.load()
        if state:
            if [value.shape for value in state] != [tuple(variable.shape) for variable in self.variables]:
                raise HpeError(
                    f"{self.folder.checkpoint} does not fit this network; was it trained in another precision?"
                )
            assign(self.variables, state)

    def run(self) -> str | None:
        """Train to the last step. If the run diverges, go back to its checkpoint and return the reason."""
        total, every = self.training.steps, self.training.report_every
        if self.step:
            log.info("resuming at step %d of %d", self.step, total)
        batches = Batches(self.job.streams, self.training.seed)
        stops = [1, total, *(stream.start for stream in self.job.streams.values())]  # step 1 is the baseline
        with (
            tqdm(
                total=total, initial=self.step, desc="compiling", unit="step", disable=None if self.chief else True
            ) as bar,
            _stopping_on_signals() as interrupted,
        ):
            progress = _Progress(bar, interrupted)
            while (step := self.step) < total and not interrupted.is_set():
                end = min(limit for limit in (step - step % every + every, *stops) if limit > step)
                if fresh := self.job.fresh_streams(step):
                    batches = Batches(self.job.streams | fresh, self.training.seed)
                report = self._fit(batches, end - step, progress)
                bar.set_description("training")
                if reason := divergence(report, self.history, total):
                    self._restore()
                    return f"training diverged by step {report['step']}: {reason}"
                self._record(report, bar)
                # The baseline alone is not worth keeping: a checkpoint would tie the folder to this recipe.
                if step and time.monotonic() - self.saved_at >= self.training.checkpoint_seconds:
                    self._save()
            self._save()
        if self.step < total:
            log.info("stopped at step %d; run the same command to go on", self.step)
            raise KeyboardInterrupt
        return None

    def _fit(self, batches: Batches, steps: int, progress: keras.callbacks.Callback) -> Report:
        first, began = self.step, time.monotonic()
        fitted = self.trainer.fit(
            batches.from_step(first), steps_per_epoch=steps, shuffle=False, verbose=0, callbacks=[progress]
        )
        return {
            "step": self.step,
            **{name: values[0] for name, values in fitted.history.items()},
            "skipped": int(self.trainer.skipped.numpy()),
            "steps_per_second": (self.step - first) / (time.monotonic() - began),
        } | self.job.validate()

    def _record(self, report: Report, bar: tqdm) -> None:
        self.history.append(report)
        if not self.chief:
            return
        with contextlib.closing(Writer(str(self.folder.path / "tensorboard"))) as board:
            for name in report.keys() - {"step"}:
                board.add_scalar(name, report[name], self.step)
        with bar.external_write_mode():
            log.info("  ".join(f"{name} {value:.5g}" for name, value in report.items()))

    def _save(self) -> None:
        if self.chief and self.step > self.saved_step:
            self.folder.save([variable.numpy() for variable in self.variables], self.history)
        self.saved_step, self.saved_at = self.step, time.monotonic()


class _Progress(keras.callbacks.Callback):
    """Hooks the start of a step: a hook at its end would make the host wait for the device."""

    def __init__(self, bar: tqdm, interrupted: threading.Event) -> None:
        super().__init__()
        self.bar, self.interrupted = bar, interrupted

    def on_train_batch_begin(self, batch: int, logs: object = None) -> None:
        self.bar.update()
        if self.interrupted.is_set():
            self.model.stop_training = True


@contextlib.contextmanager
def _stopping_on_signals() -> Iterator[threading.Event]:
    """Turn the first Ctrl-C or termination request into an event. A second has its usual effect."""
    interrupted = threading.Event()
    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()

    def stop(number: int, _frame: object) -> None:
        interrupted.set()
        log.info("stopping after this step")
        signal.signal(number, previous[number])

    previous = {int(number): signal.signal(number, stop) for number in numbers}
    try:
        yield interrupted
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
