"""From footage to a judged model: the stages of `hpe adapt` in order."""

import hashlib
import logging
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import NoReturn

import cv2
import numpy as np

from hpe_tf.adaptation.detector import detector_job
from hpe_tf.adaptation.evidence import Renders, held_out_renders, reads_negatives, seen_angles
from hpe_tf.adaptation.folder import AdaptFolder, Outcome, Request
from hpe_tf.adaptation.footage import Footage
from hpe_tf.adaptation.judging import ADAPTED, STARTING, Choice, announce, choose, hold_trial
from hpe_tf.adaptation.plan import FINAL, FIRST, SCOUT, Round, default_steps, training_of
from hpe_tf.adaptation.pose import FEWEST_TO_LEARN, pose_job, scout_job
from hpe_tf.adaptation.report import write_report
from hpe_tf.adaptation.scout import Scout, Sighting, is_negative
from hpe_tf.adaptation.stages import Network, exported, negated, starting_files, trained
from hpe_tf.adaptation.survey import Survey, take_survey
from hpe_tf.adaptation.tones import Tones
from hpe_tf.adaptation.verdict import MIN_FACES, WHAT_TO_RECORD, shortcoming
from hpe_tf.cores import core_count
from hpe_tf.deploy.export import require_tensorflow
from hpe_tf.deploy.formats import Part
from hpe_tf.deploy.packing import attach_detector
from hpe_tf.deploy.samples import Samples
from hpe_tf.errors import HpeError
from hpe_tf.files import replacing
from hpe_tf.nets.saving import load_network
from hpe_tf.runtime.detector import Detector
from hpe_tf.runtime.estimator import Estimator
from hpe_tf.runtime.model_file import RUN_DETECTOR, RUN_KERAS, SHIPPED
from hpe_tf.training.job import Job
from hpe_tf.training.run_folder import RunFolder

PARTS: tuple[Part, Part] = "pose", "detector"
SEES_NOTHING = 0.2
"""Below this share of frames with a face, a handful of faces are most likely false."""
SEES_LITTLE, SCRAMBLED_GAIN = 0.5, 1.3
"""Below this share, the first round is tried again on scrambled tones. It must then find so many times the faces."""
SEES_WELL = 0.95
"""The share of frames with a face from which the starting detector needs no adapting."""

log = logging.getLogger(__name__)


def adapt(
    footage: str | Path | Sequence[str | Path],
    path: str | Path,
    model: str | Path = "default",
    steps: int | None = None,
) -> Outcome:
    """Adapt `model` to the camera of the videos, photos and folders in `footage`. Calling it again resumes.

    The run folder `path` gets report.html and model.tflite, which is the starting model unless the adapted one is
    better. `steps` is the length of the pose network's last round, and the other stages scale with it.
    """
    require_tensorflow()
    frames = Footage([footage] if isinstance(footage, str | Path) else footage)
    network, info = load_network(model)
    if info.output == "detections":
        raise HpeError(f"{model} is a face detector; adapting starts from a pose model")
    if steps is not None and steps < 1:
        raise HpeError(f"steps must be 1 or more, not {steps}")
    files = starting_files(model)
    if files[0].resolve().parent == Path(path).resolve():
        raise HpeError(f"{path} holds the starting model; choose another folder")
    digest = hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()
    request = Request(frames.fingerprint(), digest, steps or default_steps(network))
    folder = AdaptFolder(Path(path), request)
    if outcome := folder.outcome():
        log.info("this run has already finished")
        return outcome
    with RunFolder(folder.path).claim():
        folder.write()
        try:
            outcome = _Adaptation(frames, folder, files, request.steps).run()
        except KeyboardInterrupt:
            log.info("the finished stages are kept, and the same command resumes")
            raise
        folder.write(outcome)
        folder.clear_work()
    return outcome


class _Adaptation:
    def __init__(self, footage: Footage, folder: AdaptFolder, files: tuple[Path, Path], steps: int) -> None:
        self.footage, self.folder, self.steps = footage, folder, steps
        self.starting = {part: exported(file, part, folder.work) for file, part in zip(files, PARTS, strict=True)}
        self.adapted, self.guide = dict(self.starting), self.starting["pose"].keras
        self._estimators: dict[tuple[Network, ...], Estimator] = {}
        self.tones = Tones(negative=reads_negatives(self._estimator(STARTING)))

    def run(self) -> Outcome:
        start = self._estimator(STARTING)
        survey = self._search(start)
        if not survey.frames and self.footage.problems:
            self._give_up("none of the footage can be read")
        if survey.share_with_faces < SEES_WELL and is_negative(start, survey.frames):
            survey = self._negate(survey)
        first_angles = angles = self._angles(survey)
        name, final = "1 of 1", FINAL._replace(detector=0)
        if survey.share_with_faces < SEES_WELL and len(survey.looks):
            name, final, survey = "3 of 3", FINAL, self._scout(survey)
            if len(survey.crops) >= FEWEST_TO_LEARN:
                self._learn("2 of 3", survey, FIRST)
                survey = self._search(self._estimator(ADAPTED))
            angles = self._angles(survey)
        if lack := shortcoming(angles):
            log.info("leaving out the last round: %s", lack)
        else:
            self._learn(name, survey, final)
            angles = self._angles(survey)
        angles, renders = max(first_angles, angles, key=len), None
        if not len(angles) or (len(angles) < MIN_FACES and survey.share_with_faces < SEES_NOTHING):
            self._give_up(f"{'almost ' * bool(len(angles))}no faces were found in the footage; {WHAT_TO_RECORD}")
        if self.adapted != self.starting and len(survey.crops):
            renders = held_out_renders(survey.inputs, survey.info, self.tones)
        return self._conclude(survey, angles, renders)

    def _angles(self, survey: Survey) -> np.ndarray:
        return seen_angles(self._estimator(ADAPTED), survey)

    def _give_up(self, problem: str) -> NoReturn:
        self.folder.clear_work()
        raise HpeError(problem)

    def _search(self, estimator: Estimator, find: Callable[[np.ndarray], Sighting] | None = None) -> Survey:
        log.info("looking for faces")
        survey = take_survey(self.footage, find or (lambda rgb: Sighting(estimator.predict(rgb).boxes)), estimator.info)
        log.info("a face in %.0f%% of the frames; distinct poses: %d", 100 * survey.share_with_faces, len(survey.crops))
        return survey

    def _negate(self, survey: Survey) -> Survey:
        log.info("this camera shows light as dark")
        self.tones, samples = Tones(negative=not self.tones.negative), self._rough_samples(survey)
        for part in PARTS:
            self.adapted[part] = negated(self.starting[part].keras, samples, self.folder.work / f"negative-{part}")
        self.guide = self.adapted["pose"].keras
        return self._search(self._estimator(ADAPTED))

    def _rough_samples(self, survey: Survey) -> Samples:
        """Return what to calibrate on while few faces have been found."""
        size = survey.info.input_size
        return Samples([cv2.resize(look, (size, size)) for look in survey.looks], survey.frames)

    def _scout(self, survey: Survey) -> Survey:
        """Teach both networks the camera's look on renders alone, and search again with them."""
        start = dict(self.adapted)
        scouted = self._scout_once("1 of 3", survey)
        if scouted.share_with_faces < SEES_LITTLE:
            log.info("trying whether this camera scrambles light and dark")
            usual = self.adapted, self.tones
            self.adapted, self.tones = start, self.tones._replace(scrambled=True)
            other = self._scout_once("1 of 3 again", survey)
            if len(other.crops) > SCRAMBLED_GAIN * max(len(scouted.crops), FEWEST_TO_LEARN):
                scouted = other
            else:
                self.adapted, self.tones = usual
        return max(survey, scouted, key=lambda each: len(each.crops))

    def _scout_once(self, name: str, survey: Survey) -> Survey:
        samples = self._rough_samples(survey)
        self._train(name, "detector", partial(detector_job, survey.looks, {}), SCOUT.detector, samples)
        self._train(name, "pose", partial(scout_job, survey, self.guide), SCOUT.pose, samples)
        detector = Detector(core_count(), self.adapted["detector"].tflite)
        estimator = Estimator(self.adapted["pose"].tflite, detector=detector)
        return self._search(estimator, Scout(estimator, detector, survey.frames))

    def _learn(self, name: str, survey: Survey, shares: Round) -> None:
        samples = Samples(survey.inputs, survey.frames)
        if shares.detector:
            self._train(name, "detector", partial(detector_job, survey.looks, survey.scenes), shares.detector, samples)
        self._train(name, "pose", partial(pose_job, survey, self.guide), shares.pose, samples)

    def _train(self, name: str, part: Part, job: Callable[..., Job], share: float, samples: Samples) -> None:
        training = training_of(share * self.steps)
        folder = self.folder.work / f"round {name}, {part}"
        done = " (done already)" if (folder / RUN_KERAS).exists() else ""
        log.info("round %s: training the %s network to step %d%s", name, part, training.steps, done)
        self.adapted[part] = trained(self.adapted[part].keras, partial(job, self.tones), training, samples, folder)

    def _conclude(self, survey: Survey, angles: np.ndarray, renders: Renders | None) -> Outcome:
        log.info("judging on the frames that were kept aside")
        choices = [(pose, detector) for pose in (False, True) for detector in (False, True)]
        estimators = {choice: self._estimator(choice) for choice in choices}
        trial = hold_trial(self.footage, estimators, renders)
        choice, reason = choose(trial)
        if lack := shortcoming(angles):
            choice, reason = STARTING, f"{lack}; {WHAT_TO_RECORD}"
        compared = choice if choice[0] else ADAPTED
        outcome = Outcome(
            verdict=announce(choice, reason, trial),
            pose_adapted=choice[0],
            detector_adapted=choice[1],
            faces=len(angles),
            found_before=trial.found[STARTING] if trial.shown else None,
            found_after=trial.found[compared] if trial.shown else None,
            before=trial.before,
            after=trial.after,
            unreadable=tuple(self.footage.problems.values()),
        )
        drawn = {"Starting model": estimators[STARTING]}
        if renders:
            drawn["Adapted model" if choice[0] else "Adapted model, not used"] = estimators[compared]
        write_report(self.folder.report, outcome, trial.shown, drawn, angles)
        if any(choice):
            Samples(survey.inputs, survey.frames).save(self.folder.path)
        elif samples := Samples.load(self.starting["pose"].keras.parent):
            samples.save(self.folder.path)
        self._install(*self._networks(choice))
        return outcome

    def _install(self, pose: Network, detector: Network) -> None:
        _copy(pose.keras, self.folder.path / RUN_KERAS)
        if detector.keras.parent == SHIPPED:
            _copy(pose.tflite, self.folder.model)
        else:
            _copy(detector.keras, self.folder.path / RUN_DETECTOR)
            attach_detector(pose.tflite, detector.tflite, self.folder.model)

    def _estimator(self, choice: Choice) -> Estimator:
        pose, detector = pair = self._networks(choice)
        if pair not in self._estimators:
            self._estimators[pair] = Estimator(pose.tflite, detector=Detector(core_count(), detector.tflite))
        return self._estimators[pair]

    def _networks(self, choice: Choice) -> tuple[Network, ...]:
        return tuple((self.adapted if new else self.starting)[part] for part, new in zip(PARTS, choice, strict=True))


def _copy(source: Path, target: Path) -> None:
    with replacing(target) as file:
        file.write_bytes(source.read_bytes())
