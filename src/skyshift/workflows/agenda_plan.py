"""AGenDA's stages in order, each with the stages that it reads and the settings that it uses."""

from pathlib import Path
from typing import Any

from skyshift.synthesis.diffusion.chips import is_wide
from skyshift.synthesis.diffusion.pipelines import identity_of
from skyshift.synthesis.diffusion.settings import AgendaSettings
from skyshift.synthesis.diffusion.stages import Stage
from skyshift.training.run_folder import fingerprint
from skyshift.workflows.agenda_inputs import AgendaDomains
from skyshift.workflows.generate_parts import model_identity


def plan_stages(domains: AgendaDomains, settings: AgendaSettings, root: Path) -> dict[str, Stage]:
    stages: dict[str, Stage] = {}

    def add(name: str, *after: str, **used: Any) -> None:
        before = (stages[each] for each in after if each in stages)
        stages[name] = Stage.plan(root, name, *before, **used)

    source, target = fingerprint(domains.source), fingerprint(domains.target)
    labels, training, seed = settings.labels, settings.training, settings.seed
    labeller = domains.labeller and model_identity(domains.labeller)
    if not labeller:
        add("source-detector", source=source, training=training, seed=seed)
    cutting = {"source": source, "target": target, "chips": settings.chips, "seed": seed}
    if any(is_wide(scene.occupied, settings.chips.side).any() for scene in domains.scenes[1]):
        add("chips", "source-detector", labeller=labeller, **cutting)
    else:
        add("chips", **cutting)
    generator = settings.generator.model_dump()
    if generator["base"] != "compact":
        generator["base"] = identity_of(generator["base"])
        add("latents", "chips", base=generator["base"], resolution=generator["resolution"])
    losses = settings.losses.model_dump(include={"snr_gamma", "grounding"})
    add("unet", "chips", **generator, **losses, names=settings.names, plan=settings.unet)
    add("tokens", "unet", plan=settings.tokens, losses=settings.losses)
    add("refit", "tokens", plan=settings.refit)
    add("images", "refit", images=settings.images)
    add("source-labels", "images", "source-detector", labeller=labeller, at=labels.source_threshold)
    add("map-detector", "source-labels", maps=labels.maps, training=training)
    add("target-labels", "map-detector")
    add("refine", "target-labels", labels=labels, classifier=settings.classifier)
    add("detector", "refine", final=settings.final)
    return stages
