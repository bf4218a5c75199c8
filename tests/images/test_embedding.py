"""Embeddings from tiny random models in a folder, and from DINOv2 where it can be had."""

import hashlib
import json
import sys

import numpy as np
import pytest
from PIL import Image

import lamella
from lamella_ingest.errors import IngestError
from lamella_ingest.images.describe import Job, describe_file, describe_files
from lamella_ingest.images.embedding import load_embedder
from lamella_ingest.images.settings import BUILT_IN_GROUPS, ImageSettings, feature_groups

TINY_SIZES = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 8}
PIXELS = np.random.default_rng(0).integers(0, 256, (32, 32), np.uint8)
GREY = PIXELS.astype(np.float32) / 255
STANDARDISED = [(GREY - mean) / 0.5 for mean in (0.1, 0.2, 0.3)]


@pytest.fixture(scope="module")
def transformers():
    return pytest.importorskip("transformers")


def save_vit(transformers, folder, **settings):
    config = transformers.ViTConfig(image_size=32, patch_size=8, **TINY_SIZES)
    model = transformers.ViTModel(config, add_pooling_layer=False).eval()
    model.save_pretrained(folder)
    save_settings(folder, **settings)
    return model


def save_settings(folder, **settings):
    usual = {"size": {"height": 32, "width": 32}, "image_mean": [0.1, 0.2, 0.3], "image_std": [0.5] * 3}
    (folder / "preprocessor_config.json").write_text(json.dumps(usual | settings))


def pooled(model, channels):
    import torch

    tokens = model(torch.tensor(np.stack(channels))[None]).last_hidden_state[0].detach()
    return torch.nn.functional.normalize(torch.cat([tokens[0], tokens[1:].mean(0)]), dim=0)


def test_the_embedding_is_one_more_group(transformers, tmp_path, capfd):
    expected = pooled(save_vit(transformers, tmp_path), STANDARDISED)

    Image.fromarray(PIXELS).save(tmp_path / "a.png")
    job, settings = Job(tmp_path / "a.png"), ImageSettings(embed=str(tmp_path))
    capfd.readouterr()
    *others, group = feature_groups(settings)
    assert capfd.readouterr() == ("", "")
    assert (tuple(others), group.name, group.width, group.shared_scale) == (
        BUILT_IN_GROUPS, "embedding", 16, True,
    )  # fmt: skip
    for description in describe_files([job] * 3, settings):
        np.testing.assert_allclose(description.features[-16:], expected, atol=1e-5)
    np.testing.assert_array_equal(description.features[:-16], describe_file(job, ImageSettings()).features)


CROP = {"size": {"shortest_edge": 48}, "do_center_crop": True, "crop_size": {"height": 32, "width": 32}}
FRAMED = np.pad(GREY, [(8, 8), (20, 20)])
# A processor's settings, a picture, and what the model must see of it.
PREPARATIONS = {
    "not normalised": ({"do_normalize": False}, GREY, [GREY] * 3),
    "not rescaled": ({"do_normalize": False, "do_rescale": False}, GREY, [np.float32(PIXELS)] * 3),
    "cropped": (CROP | {"image_processor_type": "BitImageProcessor"}, FRAMED, STANDARDISED),
    "needs torchvision": (
        CROP | {"image_processor_type": "DINOv3ViTImageProcessorFast"},
        FRAMED,
        STANDARDISED,
    ),
    "cropped by a share": (
        {
            "image_processor_type": "ConvNextImageProcessor",
            "size": {"shortest_edge": 32},
            "crop_pct": 32 / 48,
        },
        FRAMED,
        STANDARDISED,
    ),
}


@pytest.mark.parametrize("name", PREPARATIONS)
def test_the_models_own_processor_prepares_the_picture(transformers, tmp_path, name):
    settings, picture, channels = PREPARATIONS[name]
    expected = pooled(save_vit(transformers, tmp_path, **settings), channels)
    np.testing.assert_allclose(load_embedder(str(tmp_path)).embed(picture), expected, atol=1e-5)


def test_a_long_strip_is_not_enlarged_whole(transformers, tmp_path):
    save_vit(transformers, tmp_path, image_processor_type="BitImageProcessor", **CROP)
    embedder, strip = load_embedder(str(tmp_path)), GREY[:2]
    long = np.pad(strip, [(0, 0), (10**6, 10**6)])
    np.testing.assert_array_equal(embedder.embed(long), embedder.embed(strip))


def test_a_masked_autoencoder_sees_every_patch_each_time(transformers, tmp_path):
    model = transformers.ViTMAEModel(transformers.ViTMAEConfig(image_size=32, patch_size=8, **TINY_SIZES))
    model.save_pretrained(tmp_path)
    save_settings(tmp_path, resample=3)
    embedder = load_embedder(str(tmp_path))
    assert len({embedder.embed(GREY).tobytes() for _ in range(5)}) == 1
    model.config.mask_ratio = 0.0
    np.testing.assert_allclose(embedder.embed(GREY), pooled(model.eval(), STANDARDISED), atol=1e-5)
    assert embedder.digest != digest_of_weights(model)


def digest_of_weights(model):
    return hashlib.sha256(b"".join(each.numpy() for each in model.state_dict().values())).hexdigest()[:16]


def test_the_version_follows_a_processor_that_does_more_than_squeeze(transformers, tmp_path):
    model = save_vit(transformers, tmp_path)
    digests = []
    for number, settings in enumerate([{}, {"resample": 2}, {"do_normalize": False}, CROP]):
        model.save_pretrained(tmp_path / str(number))
        save_settings(tmp_path / str(number), **{"resample": 3} | settings)
        digests.append(load_embedder(str(tmp_path / str(number))).digest)
    assert digests[0] == digest_of_weights(model)
    assert len(set(digests)) == 4


def test_a_processors_own_code_never_runs(transformers, tmp_path):
    save_vit(
        transformers, tmp_path, image_processor_type="Own", auto_map={"AutoImageProcessor": "custom.Own"}
    )
    (tmp_path / "custom.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    assert load_embedder(str(tmp_path)).width == 16
    assert not (tmp_path / "ran").exists()


def test_a_convolutional_network_needs_no_preprocessor_file(transformers, tmp_path):
    config = transformers.ResNetConfig(embedding_size=4, hidden_sizes=[12], depths=[1])
    transformers.ResNetModel(config).save_pretrained(tmp_path)
    vector = load_embedder(str(tmp_path)).embed(GREY)
    assert (len(vector), np.linalg.norm(vector)) == (12, pytest.approx(1))


def test_the_version_follows_the_weights(transformers, tmp_path):
    save_vit(transformers, tmp_path / "first").save_pretrained(tmp_path / "copy")
    save_settings(tmp_path / "copy")
    save_vit(transformers, tmp_path / "other")
    first, copy, other = (
        feature_groups(ImageSettings(str(tmp_path / name)))[-1].version for name in ("first", "copy", "other")
    )
    assert first == copy != other


def test_the_chosen_device_outranks_cuda(transformers, tmp_path, monkeypatch):
    import torch

    save_vit(transformers, tmp_path / "model")
    Image.fromarray(PIXELS).save(tmp_path / "a.png")
    devices = []
    monkeypatch.setattr("shutil.which", lambda program: program)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(transformers.ViTModel, "to", lambda model, device: devices.append(device) or model)
    for device in ("cpu", None):
        archive = lamella.connect(tmp_path / f"{device}.duckdb")
        assert archive.ingest(tmp_path / "a.png", embed=tmp_path / "model", device=device).added == 1
    assert devices == ["cpu", "cuda"]


@pytest.mark.parametrize("device", ["cuda", "tpu"])
def test_an_absent_device_is_refused(tmp_path, monkeypatch, device):
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    with pytest.raises(lamella.InputError, match=f"no device {device!r}.* Choose cpu"):
        lamella.connect(tmp_path / "a.duckdb").ingest(tmp_path, embed=tmp_path, device=device)


def test_a_folder_is_remembered_by_its_full_path(tmp_path, monkeypatch):
    (tmp_path / "model").mkdir()
    monkeypatch.chdir(tmp_path)
    assert ImageSettings(embed="model").embed == str(tmp_path.resolve() / "model")


def test_a_models_own_code_never_runs(transformers, tmp_path):
    classes = {"AutoConfig": "custom.Config", "AutoModel": "custom.Model"}
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "custom", "auto_map": classes}))
    (tmp_path / "custom.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    with pytest.raises(IngestError, match="contains custom code"):
        load_embedder(str(tmp_path))
    assert not (tmp_path / "ran").exists()


def test_a_text_model_is_refused(transformers, tmp_path):
    transformers.BertModel(transformers.BertConfig(vocab_size=9, **TINY_SIZES)).save_pretrained(tmp_path)
    with pytest.raises(IngestError, match="not a vision model"):
        load_embedder(str(tmp_path))


def test_absent_weights_are_not_made_up(transformers, tmp_path):
    config = save_vit(transformers, tmp_path).config
    config.num_hidden_layers += 1
    config.save_pretrained(tmp_path)
    with pytest.raises(IngestError, match="lack weights"):
        load_embedder(str(tmp_path))


def test_an_unusable_model_is_one_error_not_a_skip_for_each_image(transformers, tmp_path):
    with pytest.raises(IngestError, match="or a folder that holds one"):
        list(describe_files([Job(tmp_path / "a.png")], ImageSettings(embed=str(tmp_path))))


def test_a_missing_extra_gives_the_install_command(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(IngestError, match=r'pip install "\.\[embed\]"'):
        feature_groups(ImageSettings(embed=str(tmp_path)))


def test_dinov2_puts_like_patterns_together(transformers):
    try:
        transformers.AutoConfig.from_pretrained("facebook/dinov2-small")
    except OSError:
        pytest.skip("facebook/dinov2-small cannot be downloaded")
    embedder = load_embedder("facebook/dinov2-small")
    y, x = np.mgrid[:200, :260]
    patterns = (x % 20 < 9, (x + 7) % 24 < 9, np.hypot(x % 24 - 12, y % 24 - 12) < 7)
    stripes, other_stripes, dots = (embedder.embed(pattern.astype(np.float32)) for pattern in patterns)
    assert embedder.width == 768
    assert stripes @ other_stripes > stripes @ dots + 0.1
