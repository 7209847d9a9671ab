"""Random draws, and the paints that they choose from."""

import math
from collections.abc import Mapping, Sequence
from random import Random
from typing import TypeVar

T = TypeVar("T")
Colour = tuple[float, float, float]
Range = tuple[float, float]


class Dice(Random):
    """Python's generator: a scene takes thousands of single draws, at which NumPy's is slow."""

    def chance(self, share: float) -> bool:
        return self.random() < share

    def around(self, reach: float) -> float:
        return (2 * self.random() - 1) * reach

    def spread(self, low: float, high: float) -> float:
        """Evenly over the ratios from `low` to `high`."""
        return low * (high / low) ** self.random()

    def angle(self) -> float:
        return self.random() * math.tau

    def weighted(self, weights: Mapping[T, float]) -> T:
        return self.choices(list(weights), list(weights.values()))[0]

    def paint(self, palette: Sequence[Colour], cast: float = 0.02) -> Colour:
        """One of the colours, a little lighter or darker and off its hue."""
        red, green, blue = shade(self.choice(palette), 1 + self.around(0.13))
        return red + self.around(cast), green + self.around(cast), blue + self.around(cast)


def shade(colour: Colour, gain: float) -> Colour:
    return colour[0] * gain, colour[1] * gain, colour[2] * gain


def _palette(codes: str) -> list[Colour]:
    rgb = [bytes.fromhex(code) for code in codes.split()]
    return [(red / 255, green / 255, blue / 255) for red, green, blue in rgb]


# A colour that is listed twice is drawn twice as often.
WHITE = _palette("f4f4f2 f4f4f2 ffffff f0ebdc e2e5ea d4d4d0")
GREY = _palette("b4b6b8 969a9e 7c8288 a8a49c 666a70")
DARK = _palette("14161a 1e2228 262a30 1a2230 34363a")
GLASS = _palette("161c24 1e2830 28343e 101418 364650")
TIMBER = _palette("b89a74 9c7c58 c8b698 7c6044 a89c8c")
CANVAS = _palette("1c2c5c 24488c 16181e 16181e e8e4d8 c8b894 285048 6c2028 5c94c0 70747c")
BRIGHT = _palette("c42c24 e07428 e4c434 2860b4 2c8458 48a8c8 f0f0ec")
HULLS = _palette("181a20 181a20 1c2c54 7c2420 28508c 245040 5c6068 e8e8e4 b04424")
DECKS = _palette(
    "8c4438 a45848 6c3834 b87868 3c6450 507c68 70747a 4c5058 34363c 8c8880 b06c3c 48688c a8acb0"
)
CARGO = _palette("18181c 28262a 48403c b4a080 8c7058 94948c 64382c")
CONTAINERS = _palette("8c3c30 a44c3c 743430 2c4c84 5488b0 c8ccd0 e8e8e4 c46c30 386c54 84888c")
ROOFS = _palette(
    "b45c40 c47458 8c4c3c 6c6e74 4c4e54 989ca0 c8cacc ececec a89c8c 4874b0 648474 7c6c60"
)
CARS = _palette(
    "f4f4f4 f4f4f4 e8e8e4 181a20 181a20 20242c 2c3038 444a54 646c78 949ca4 b8bec4 b8bec4 "
    "202c50 30488c 5c7c9c a42028 c83838 5c2028 284038 d8d0b0 dcb830 4898c0"
)
LEAVES = _palette("2c4424 385430 1e3020 486038 5c7048 54542c")
GRASS = _palette("4c6438 5c7448 38502c 78845c 6c6c44")
SOIL = _palette("8c785c a8987c c8b89c 6c5844 dcd0bc 847c6c")
CONCRETE = _palette("a8a6a0 c4c0b8 8c8c88 d8d4cc 9c948c 7c7a78")
ASPHALT = _palette("58585c 6c6c70 444850 84848a 98949a 747874 a4a098")
WATER = _palette(
    "181e1e 1c2820 0e141c 22262a 1c3830 2c382c 14303c 182450 245450 486c64 "
    "34587c 1c4464 30848c 7c766c 8c8870 585c48 607484 0a1428 34342c"
)
