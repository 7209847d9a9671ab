"""How the ground moved in the picture from one frame to the next."""

from dataclasses import dataclass, field

import cv2
import numpy as np

from skyshift.boxes import Floats
from skyshift.data.dataset import Pixels

_WORKING_PX = 640
_FEWEST_MATCHES = 12


@dataclass(frozen=True)
class Motion:
    """Maps from the last frame's pixels to this frame's, each 3 x 3."""

    perspective: Floats = field(default_factory=lambda: np.eye(3))
    rigid: Floats = field(default_factory=lambda: np.eye(3))
    """Shift, turn and zoom only. It is less exact in view, but stays sane far outside it."""

    def move(self, points: Floats, in_view: np.ndarray) -> Floats:
        """Points (N, 2) as this frame sees them."""
        maps = np.where(in_view[:, None, None], self.perspective, self.rigid)
        moved = np.einsum("nij,nj->ni", maps, np.column_stack([points, np.ones(len(points))]))
        return moved[:, :2] / moved[:, 2:]


class CameraMotion:
    """Follows corners of the background with optical flow. Feed it every frame, in order."""

    def __init__(self) -> None:
        self._last: tuple[np.ndarray, np.ndarray | None] | None = None

    def measure(self, pixels: Pixels, objects: Floats) -> Motion:
        """The motion since the last call, or none where the ground has too little texture."""
        grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
        scale = 1 / max(1, round(max(grey.shape) / _WORKING_PX))
        grey = cv2.resize(grey, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        background = np.full_like(grey, 255)
        for x1, y1, x2, y2 in (objects * scale + [-3, -3, 4, 4]).clip(0).astype(int):
            background[y1:y2, x1:x2] = 0
        corners = cv2.goodFeaturesToTrack(grey, 300, 0.005, max(grey.shape) / 50, mask=background)
        last, self._last = self._last, (grey, corners)
        if last is None or last[1] is None:
            return Motion()
        before, after = (points / scale for points in _follow(last[0], grey, last[1]))
        if len(before) < _FEWEST_MATCHES:
            return Motion()
        perspective, agree = cv2.findHomography(before, after, cv2.RANSAC, 1.5 / scale)
        if perspective is None or agree.sum() < _FEWEST_MATCHES:
            return Motion()
        still = np.flatnonzero(agree)
        rigid, _ = cv2.estimateAffinePartial2D(before[still], after[still], method=cv2.LMEDS)
        if rigid is None:
            return Motion()
        return Motion(np.asarray(perspective, float), np.vstack([rigid, [0, 0, 1]]))


def _follow(last: np.ndarray, grey: np.ndarray, corners: np.ndarray) -> tuple[Floats, Floats]:
    """The corners that optical flow can follow into `grey` and back again, at both ends."""
    # Flow alone loses a jump of more than some tens of pixels, as in a quick pan or a long stride.
    shift, _ = cv2.phaseCorrelate(
        *(cv2.pyrDown(image).astype(np.float32) for image in (last, grey))
    )
    best = (np.zeros((0, 2)), np.zeros((0, 2)))
    for jump in (2 * np.array(shift, np.float32), np.zeros(2, np.float32)):
        guess = cv2.OPTFLOW_USE_INITIAL_FLOW
        ahead, found, _ = cv2.calcOpticalFlowPyrLK(last, grey, corners, corners + jump, flags=guess)
        back, returned, _ = cv2.calcOpticalFlowPyrLK(grey, last, ahead, ahead - jump, flags=guess)
        good = np.logical_and(found, returned) & (np.linalg.norm(back - corners, axis=2) < 1)
        if good.sum() > len(best[0]):
            best = (corners[good], ahead[good])
        if good.mean() > 0.5:
            break
    return best
