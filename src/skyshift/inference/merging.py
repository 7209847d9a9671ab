"""Suppressing duplicate detections."""

import numpy as np

from skyshift.boxes import Detections, area

SUPPRESSION_IOU = 0.5


def suppress(detections: Detections, iou: float = SUPPRESSION_IOU) -> Detections:
    """Greedy non-maximum suppression within each class, with no cap. The best come first.

    Boxes are sorted by their left edge, so that each one kept is compared only with the run of
    those near enough to overlap it by `iou`.
    """
    if len(detections) < 2:
        return detections
    boxes = detections.boxes.astype(np.float64)
    # Setting the classes side by side keeps them from meeting.
    boxes[:, ::2] += (detections.classes * (np.ptp(boxes[:, ::2]) + 1))[:, None]
    by_left = np.argsort(boxes[:, 0], kind="stable")
    boxes = boxes[by_left]
    x1, y1, x2, y2 = np.ascontiguousarray(boxes.T)
    widths = x2 - x1
    # IoU > t is the same as intersection > t / (1 + t) * (the sum of the two areas).
    shares = area(boxes) * (iou / (1 + iou))
    starts = np.searchsorted(x1, x1 - widths * (1 / max(iou, 1e-6) - 1)).tolist()
    ends = np.searchsorted(x1, x1 + widths * (1 - iou), "right").tolist()

    best_first = np.argsort(by_left)[np.argsort(-detections.scores, kind="stable")]
    suppressed = np.zeros(len(boxes), bool)
    kept = []
    for index in best_first.tolist():
        if suppressed[index]:
            continue
        kept.append(index)
        near = slice(starts[index], ends[index])
        across = np.minimum(x2[near], x2[index]) - np.maximum(x1[near], x1[index])
        down = np.minimum(y2[near], y2[index]) - np.maximum(y1[near], y1[index])
        suppressed[near] |= np.maximum(across, 0) * down > shares[near] + shares[index]
    return detections[by_left[kept]]
