import numpy as np
import pytest
import tiny
import torch
from diffusers import StableDiffusionPipeline
from diffusers.models.attention_processor import AttnProcessor
from tiny_diffusion import write_stable_diffusion

from skyshift.errors import SkyshiftError
from skyshift.synthesis.diffusion import fitting, pipelines
from skyshift.synthesis.diffusion.attention import stack_maps
from skyshift.synthesis.diffusion.chips import Chips
from skyshift.synthesis.diffusion.generator import Generator, as_bytes
from skyshift.synthesis.diffusion.prompts import Kind
from skyshift.synthesis.diffusion.sampling import denoise, draw
from skyshift.synthesis.diffusion.tuning import Tuning
from skyshift.workflows.agenda_settings import agenda_settings

SMALL = [
    "generator.resolution=32",
    "images.steps=3",
    "names.category=red cars",
    "names.target=Utah",
]
SMALL += [f"{stage}.{x}" for stage in ("unet", "tokens", "refit") for x in ("steps=1", "batch=4")]
PIXELS = np.random.default_rng(0).integers(0, 256, (4, 32, 32, 3), np.uint8)
CHIPS = Chips(PIXELS, PIXELS[..., 0], np.arange(4))


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    return str(write_stable_diffusion(tmp_path_factory.mktemp("model")))


@pytest.fixture
def exact(monkeypatch):
    monkeypatch.setattr(pipelines, "has_fast_bf16", lambda device: False)


def make(base, *changes):
    settings = agenda_settings(None, [*SMALL, *changes], base=base)
    return Generator(settings.generator, settings.names, 0, torch.device("cpu")), settings


def test_images_and_maps_are_those_of_diffusers_own_pipeline(base, exact):
    generator, settings = make(base)
    pipeline = StableDiffusionPipeline.from_pretrained(base)
    for token, row in (("<v1>", 0), ("<v3>", 2)):
        pipeline.load_textual_inversion({token: generator.tokens[row].detach()})
    prompt = "an aerial view image with <v1> red cars in <v3> Utah"
    tokens = pipeline.tokenizer.convert_ids_to_tokens(pipeline.tokenizer(prompt).input_ids)
    thing, background = tokens.index("<v1>"), tokens.index("<v3>")
    seen = []

    def spy(attn):
        def scores(*arguments, original=attn.get_attention_scores):
            shares = original(*arguments)
            prompted = shares.view(2, 2, attn.heads, 8, 8, 77)[1].mean(1)
            category = prompted[..., thing + 1 : thing + 1 + len("redcars")].mean(-1)
            seen.append(torch.stack([category, prompted[..., thing], prompted[..., background]], 1))
            return shares

        attn.get_attention_scores = scores

    pipeline.unet.set_attn_processor(AttnProcessor())
    for name, module in pipeline.unet.named_modules():
        if name.endswith("attn2") and name.startswith(("down", "up")):
            spy(module)
    randoms = [torch.Generator().manual_seed(seed) for seed in (5, 6)]
    wanted = pipeline([prompt] * 2, num_inference_steps=3, generator=randoms, output_type="pt")
    images, maps = draw(generator, Kind.TARGET_WITH, [5, 6], settings.images, 32)
    assert np.abs(images.astype(int) - as_bytes(wanted.images)).max() <= 1
    assert np.abs(maps.astype(int) - as_bytes(stack_maps(seen, 32))).max() <= 1
    assert images.std() > 5 and maps.std() > 5


@pytest.mark.parametrize("compact", [False, True])
def test_capture_leaves_the_image_and_the_processors_unchanged(base, compact):
    generator, settings = make("compact" if compact else base)
    for name, weight in generator.unet.named_parameters():
        if name.endswith(("proj_out.weight", "conv_out.weight")):
            torch.nn.init.normal_(weight, std=0.05)
    before = generator.unet.attn_processors
    captured, _ = draw(generator, Kind.SOURCE_WITH, [1, 2], settings.images, 32)
    assert generator.unet.attn_processors == before
    plain = as_bytes(denoise(generator, Kind.SOURCE_WITH, [1, 2], settings.images))
    assert np.array_equal(captured, plain) and not np.array_equal(*plain)


@pytest.mark.parametrize("how", ["full", "lora", "compact"])
def test_each_stage_moves_only_its_own_weights(base, how, tmp_path):
    changes = ["generator.lora=2"] * (how == "lora")
    generator, settings = make("compact" if how == "compact" else base, *changes)
    unet = "lora" if how == "lora" else "unet"
    first = {unet, "text_encoder"} if how == "compact" else {unet}
    for stage, wanted in (("unet", first), ("tokens", {unet, "tokens"}), ("refit", {unet})):
        before = {name: value.clone() for name, value in generator.state_dict().items()}
        Tuning(generator, stage, settings, CHIPS).run(tmp_path / "none.pt")
        moved = [n for n, value in generator.state_dict().items() if not value.equal(before[n])]
        assert {"lora" if "lora" in name else name.split(".")[0] for name in moved} == wanted
    generator.save(tmp_path / "weights.safetensors")
    other, _ = make(settings.generator.base, *changes)
    other.restore(tmp_path / "weights.safetensors")
    assert tiny.same(other.state_dict(), generator.state_dict())


def test_saving_memory_leaves_the_gradients_unchanged(base, exact):
    def gradients(*changes):
        generator, settings = make(base, "losses.attention_sum=true", *changes)
        tuning = Tuning(generator, "tokens", settings, CHIPS)
        tuning.prepare()
        for loss in tuning.losses(np.random.default_rng(0)):
            loss.backward()
        return torch.cat([generator.tokens.grad.flatten(), generator.unet.conv_in.bias.grad])

    plain = gradients("memory.checkpointing=false")
    assert torch.allclose(gradients("memory.at_once=1"), plain, atol=1e-3 * plain.abs().max())
    assert not torch.allclose(gradients("losses.attention=0"), plain, rtol=0.1)


@pytest.mark.parametrize("from_scratch", [False, True])
def test_a_killed_fit_resumes_to_the_same_weights(tmp_path, monkeypatch, from_scratch):
    monkeypatch.setattr(fitting, "CHECKPOINT_SECONDS", -1)
    monkeypatch.setattr(fitting, "SAVING_SHARE", -1)

    def fitted(name, steps_allowed):
        torch.manual_seed(0)
        net, allowed = torch.nn.Linear(16, 16), list(range(steps_allowed))

        def losses(rng):
            allowed.pop()
            yield net(torch.tensor(rng.random(16, np.float32))).square().sum()

        fitting.fit(net, losses, 5, 0.1, tmp_path / name, "net", 0, from_scratch)
        return net.state_dict()

    with pytest.raises(IndexError):
        fitted("broken", 3)
    assert tiny.same(fitted("broken", 2), fitted("whole", 5))


def test_a_prompt_that_is_too_long_is_refused(base):
    with pytest.raises(SkyshiftError, match="Shorten --category"):
        make(base, "names.category=" + "car " * 30)
