"""From pixels of a drone photo or frame to places, taking the ground as level with take-off."""

import cv2
import numpy as np

from skyshift.boxes import Floats
from skyshift.data.telemetry.pose import LOWEST_FLIGHT_M, Pose

LOWEST_RAY_DEG = 5.0
"""Nearer the horizon than this, a degree of gimbal error moves a point by a fifth of its range."""

_EQUATOR_M = 6378137.0
_ECCENTRICITY_SQUARED = 0.00669437999014


def lacking(pose: Pose) -> list[str]:
    """What a ground position needs and the pose lacks, each with the option that gives it."""
    recorded = pose.unstated_m is not None or pose.absolute_m is not None
    height = "--takeoff-altitude" if recorded else "--telemetry"
    needs = {
        "the drone's position (--telemetry)": pose.latitude is not None,
        f"the height above take-off ({height})": pose.altitude_m is not None,
        f"a height of at least {LOWEST_FLIGHT_M:g} m": pose.airborne or pose.altitude_m is None,
        "the camera's pitch (--pitch)": pose.pitch is not None,
        "the camera's direction (--yaw)": pose.yaw is not None,
        "the focal length (--focal-length)": pose.focal is not None,
    }
    return [need for need, met in needs.items() if not met]


def box_positions(boxes: Floats, size: tuple[int, int], pose: Pose) -> Floats:
    """Longitude and latitude (N, 2) of the boxes' centres, NaN where there is none."""
    return locate((boxes[:, :2] + boxes[:, 2:]) / 2, size, pose)


def locate(points: Floats, size: tuple[int, int], pose: Pose) -> Floats:
    """WGS 84 longitude and latitude (..., 2) of upright pixels (..., 2), NaN where unknown."""
    if pose.latitude is None or pose.longitude is None:
        return np.full(points.shape, np.nan)
    latitude = np.radians(pose.latitude)
    flattening = 1 - _ECCENTRICITY_SQUARED * np.sin(latitude) ** 2
    east_radius = _EQUATOR_M / np.sqrt(flattening) * np.cos(latitude)
    north_radius = _EQUATOR_M * (1 - _ECCENTRICITY_SQUARED) / flattening**1.5
    shift = np.degrees(offsets_m(points, size, pose) / [east_radius, north_radius])
    places = shift + np.array([pose.longitude, pose.latitude])
    places[..., 0] = (places[..., 0] + 180) % 360 - 180
    return places


def offsets_m(points: Floats, size: tuple[int, int], pose: Pose) -> Floats:
    """Metres east and north (..., 2) of the spot below the camera, NaN where unknown."""
    if pose.pitch is None or pose.yaw is None or pose.focal is None or not pose.airborne:
        return np.full(points.shape, np.nan)
    centred = (points.reshape(-1, 2) - np.array(size) / 2) / max(size) - (pose.centre or (0, 0))
    sideways = centred / pose.focal
    if pose.distortion and len(sideways):
        lens = np.array(pose.distortion)
        sideways = cv2.undistortPoints(sideways[:, None], np.eye(3), lens).reshape(-1, 2)
    forward_right_down = np.column_stack([np.ones(len(sideways)), sideways])
    north, east, down = _rotation(pose.yaw, pose.pitch, pose.roll or 0) @ forward_right_down.T
    steep = down > np.hypot(north, east) * np.tan(np.radians(LOWEST_RAY_DEG))
    reach = (pose.altitude_m or np.nan) / np.where(steep, down, np.nan)
    return np.column_stack([east * reach, north * reach]).reshape(points.shape)


def _rotation(yaw: float, pitch: float, roll: float) -> Floats:
    """From the camera's forward-right-down axes to north-east-down."""
    about_x, about_y, about_z = (
        cv2.Rodrigues(axis * np.radians(angle))[0]
        for axis, angle in zip(np.eye(3), (roll, pitch, yaw), strict=True)
    )
    return about_z @ about_y @ about_x
