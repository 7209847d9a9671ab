import pytest

from skyshift.workflows.run_settings import resolve_settings


@pytest.mark.parametrize(
    ("options", "blocks"),
    [({}, 1), ({"backbone": "resnet50"}, 0), ({"detector": "yolo", "backbone": "resnet50"}, 0)],
)
def test_another_backbone_is_used_whole(options, blocks):
    assert resolve_settings(None, False, **options).detector.blocks == blocks


def test_a_config_s_recipe_reaches_its_method_and_never_the_baseline(tmp_path):
    config = tmp_path / "config.toml"
    config.write_text('[recipe]\nteacher = "hard"\n', encoding="utf-8-sig")
    assert resolve_settings(config, False, method="fda").recipe.teacher == "hard"
    assert resolve_settings(config, False, method="source").recipe.teacher == "none"
    config.write_text('method = "auto"\n[recipe]\nrounds = 2\n')
    recipe = resolve_settings(config, False, method="auto:paste=false").recipe
    assert (recipe.rounds, recipe.paste, recipe.guard) == (2, False, True)


def test_naming_a_paper_s_own_detector_keeps_its_size():
    same, other = (
        resolve_settings("cada-uavdt", True, detector=name).detector
        for name in ("faster-rcnn", "fcos")
    )
    assert (same.channels, other.channels, other.kind) == (256, 48, "fcos")
