"""Source-only, every method and the oracle on each benchmark, as calls of `skyshift.compare`."""

from harness import chosen, parser, publish

import skyshift
from skyshift.adaptation.recipes import METHODS

ABLATIONS = ["auto:vet=false", "auto:paste=false", "auto:match_scale=false"]
STAGES = {
    "headline": {"methods": ["auto"], "seeds": [0, 1, 2]},
    "oracle": {"methods": []},
    "published": {"methods": list(reversed(METHODS))},
    "ablation": {"methods": ABLATIONS},
}


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--stages", nargs="+", choices=STAGES, default=list(STAGES))
    args = arguments.parse_args()
    for name in chosen(args):
        data = args.data / name
        for stage in args.stages:
            comparison = skyshift.compare(
                data / "source",
                data / "target",
                data / "test",
                out=args.work / name,
                target_labels=data / "target_labels.json" if stage == "oracle" else None,
                **STAGES[stage],
            )
        publish(name, comparison.markdown())


if __name__ == "__main__":
    main()
