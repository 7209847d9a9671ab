"""The data of a run, ready for sampling."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from skyshift.data.dataset import Dataset, Sample
from skyshift.training.cache import ImageCache
from skyshift.training.component import Component
from skyshift.training.sampling import CropSampler
from skyshift.training.settings import CropSettings
from skyshift.training.supervised import Supervised

CACHE_BYTES = 1400 * 2**20
HELD_OUT_MEGAPIXELS = 25


@dataclass
class Domains:
    """All samples are at the model's ground resolution, where that is known."""

    source: Sequence[Sample]
    held_out: Dataset | None
    target: Sequence[Sample]
    """Unlabelled."""
    labelled_target: Sequence[Sample]
    crops: CropSettings
    truly_held_out: bool = True
    """False where images were too few to spare, and `held_out` is trained on too."""
    cache: ImageCache = field(default_factory=lambda: ImageCache(CACHE_BYTES))

    def sampler(
        self, samples: Sequence[Sample], zoom: float = 1.0, **changes: object
    ) -> CropSampler:
        return CropSampler(samples, self.crops.model_copy(update=changes), self.cache, zoom)

    def labelled_feeds(self, count: int, source: CropSampler | None = None) -> list[Component]:
        """Share `count` crops a step between the source and the labelled target images."""
        # A handful of images would be learned by heart if they filled half of every step.
        share = min(count // 2, 1 + len(self.labelled_target) // 3) if self.source else count
        feeds: list[Component] = []
        if self.labelled_target:
            feeds.append(Supervised("labelled", self.sampler(self.labelled_target), share))
            count -= share
        if self.source:
            feeds.append(Supervised("source", source or self.sampler(self.source), count))
        return feeds
