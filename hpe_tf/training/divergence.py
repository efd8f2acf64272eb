"""Telling from a run's reports that it has gone wrong."""

import math

from hpe_tf.training.run_folder import Report

SAVED_ERROR = "saved_error"
"""The median error in degrees, on some of the source, of the model as it would be saved. The loss cannot show that
this has gone wrong, as it comes from other weights and other BatchNorm statistics."""

SKIP_WINDOW = 40  # steps; float16 may skip half as many while it finds its loss scale
LOSS_FACTOR = 20  # over the first step that was not skipped
ERROR_FACTOR, ERROR_SLACK = 2, 3.0  # over the best report, and degrees


def divergence(report: Report, history: list[Report], total_steps: int) -> str | None:
    """Return why the run should stop, and what to change, or None if all is well."""
    advice = "lower training.learning_rate"
    earlier = [row for row in history if row["step"] <= report["step"] - SKIP_WINDOW]
    steps, skipped = (report[name] - (earlier[-1][name] if earlier else 0) for name in ("step", "skipped"))
    if skipped > max(steps, SKIP_WINDOW) / 2 or skipped == total_steps:
        return f"{skipped} of the last {steps} steps had a loss or gradient that was not finite ({advice})"
    first = next((row["loss"] for row in history if row["loss"] > 0), math.inf)
    if report["loss"] > LOSS_FACTOR * first:
        return f"the loss rose from {first:.3g} to {report['loss']:.3g} ({advice})"
    if SAVED_ERROR in report:
        if math.isnan(report[SAVED_ERROR]):
            return f"the saved model's answers are not finite ({advice})"
        best = min((row[SAVED_ERROR] for row in history), default=math.inf)
        if report[SAVED_ERROR] > ERROR_FACTOR * best + ERROR_SLACK:
            return (
                f"the saved model's error on the source rose from {best:.1f}° to {report[SAVED_ERROR]:.1f}°"
                f" ({advice}, or set consistency.target_batchnorm = true)"
            )
    return None
