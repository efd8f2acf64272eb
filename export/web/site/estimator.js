// Poses from one image, as the Python package's Estimator finds them. See docs/contract.md.

import { Detector } from "./detector.js";
import { anglesToRotation, area, boxAround, centre, logistic, overlap } from "./geometry.js";
import { rotationToAngles, shared, side, sixDToRotation } from "./geometry.js";
import { compile, describe, run } from "./network.js";
import { crop } from "./pixels.js";
import { metadata } from "./tflite.js";

const LANDMARK_COUNT = 68;
const MIN_SCORE = 0.5;
const PRIOR_ODDS = 1 / 250;
const MAX_DETECTOR_SCORE = 0.999;
const HOPELESS_SCORE = 0.05;
const RECROP_ERROR = 0.08;
const MAX_PASSES = 3;
const SAME_FACE_OVERLAP = 0.4;
const PART_SHARE = 0.9;

export class Estimator {
  /** Milliseconds spent in each stage of the last `predict`. */
  milliseconds = { detection: 0, crop: 0, network: 0 };

  /** From the bytes of two .tflite files. A detector that the pose model carries takes the place of `detector`. */
  static async load(pose, detector) {
    const info = describe(pose);
    if (info.output === "detections") throw new Error("This is a face detector, not a pose model.");
    return new Estimator(info, await compile(pose), new Detector(metadata(pose, "hpe_tf.detector") ?? detector));
  }

  constructor(info, model, detector) {
    Object.assign(this, { info, model, detector });
  }

  /** Return each face's {box, score, rotation, angles, landmarks}, largest first. Await one call before the next. */
  async predict(image, minFace) {
    this.milliseconds = { detection: 0, crop: 0, network: 0 };
    const faces = [];
    for (const { box, score } of await this.#timed("detection", () => this.detector.detect(image, minFace))) {
      if (this.info.output === "face") {
        const face = await this.#follow(image, box);
        faces.push({ ...face, score: jointScore(score, face.score) });
      } else {
        faces.push({ ...(await this.estimate(image, box)), score });
      }
    }
    return distinct(faces.filter((face) => face.score >= MIN_SCORE)).sort((a, b) => side(b.box) - side(a.box));
  }

  /** Return the face in a given box, from one pass of the network. */
  async estimate(image, box) {
    const { input_size: size, crop_margin: margin, output: layout, convention } = this.info;
    const square = await this.#timed("crop", () => crop(image, box, size, margin));
    const output = Array.from(await this.#timed("network", () => run(this.model, square)));
    const rotation = layout === "angles" ? anglesToRotation(output, convention) : sixDToRotation(output);
    const landmarks = Array.from({ length: layout === "face" ? LANDMARK_COUNT : 0 }, (_, i) =>
      centre(box).map((middle, axis) => middle + (output[6 + 2 * i + axis] * side(box) * margin) / 2),
    );
    const score = layout === "face" ? logistic(output.at(-1)) : 1;
    return { box, score, rotation, angles: rotationToAngles(rotation), landmarks };
  }

  delete() {
    this.model.delete();
    this.detector.delete();
  }

  /** Fit a rough box to its face. One that was far off is cropped again. */
  async #follow(image, box, passes = 1) {
    const face = await this.estimate(image, box);
    const fitted = boxAround(face.landmarks);
    const again = passes < MAX_PASSES && face.score > HOPELESS_SCORE && moved(box, fitted);
    return again ? this.#follow(image, fitted, passes + 1) : { ...face, box: fitted };
  }

  async #timed(stage, work) {
    const start = performance.now();
    const result = await work();
    this.milliseconds[stage] += performance.now() - start;
    return result;
  }
}

function moved(old, fitted) {
  const shifts = centre(fitted).map((middle, axis) => middle - centre(old)[axis]);
  const error = Math.max(...[...shifts, (side(fitted) - side(old)) / 2].map(Math.abs));
  return side(fitted) >= 1 && error > RECROP_ERROR * side(fitted);
}

function jointScore(detected, verified) {
  const clipped = Math.min(detected, MAX_DETECTOR_SCORE);
  const face = PRIOR_ODDS * clipped * verified;
  return face / (face + (1 - clipped) * (1 - verified));
}

/** Where several boxes have settled on one face, or on a part of it, keep the one that scores best. */
function distinct(faces) {
  const same = (a, b) =>
    overlap(a, b) >= SAME_FACE_OVERLAP || (area(a) < area(b) && shared(a, b) >= PART_SHARE * area(a));
  const kept = [];
  for (const face of faces.sort((a, b) => b.score - a.score)) {
    if (!kept.some((other) => same(face.box, other.box))) kept.push(face);
  }
  return kept;
}
