"""The pretrained network: its arithmetic, its download, and which collections use it."""

import hashlib
import os
import socket

import huggingface_hub
import numpy as np
import pytest
from PIL import Image

import lamella
from lamella_ingest.images import weights
from tests.archive.support import run, write_stripes


@pytest.fixture
def folder(tmp_path):
    for number in range(4):
        write_stripes(tmp_path / "images" / f"{number}.png", number)
    return tmp_path / "images"


def group_names(report):
    return {group.name for group in report.groups}


@pytest.mark.parametrize("layer_type", ["basic", "bottleneck"])
def test_the_forward_pass_agrees_with_transformers(layer_type):
    import torch

    from lamella_ingest.images.resnet import ResNet

    transformers = pytest.importorskip("transformers")
    torch.manual_seed(0)
    config = transformers.ResNetConfig(
        embedding_size=8, hidden_sizes=[8, 16, 24], depths=[2, 2, 1], layer_type=layer_type
    )
    oracle, tensors = transformers.ResNetModel(config).eval(), {}
    for key, tensor in oracle.state_dict().items():
        if "normalization" in key and tensor.ndim:
            tensor.uniform_(0.5, 1.5)
        *path, kind, field = key.split(".")
        part = "conv" if kind == "convolution" else "bn"
        block = f"layer{int(path[2]) + 1}.{path[4]}" if path[0] == "encoder" else ""
        if "shortcut" in path:
            tensors[f"{block}.downsample.{int(part == 'bn')}.{field}"] = tensor
        else:
            tensors[f"{block}.{part}{int(path[-1]) + 1}.{field}" if block else f"{part}1.{field}"] = tensor

    grey = np.random.default_rng(0).random((45, 70), np.float32)
    mean, spread = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]
    with torch.no_grad():
        stages = oracle(((torch.tensor(grey) - mean) / spread)[None], output_hidden_states=True).hidden_states
    for ours, theirs in zip(
        ResNet(tensors, "cpu").maps(grey, "layer2.1", "layer3.0"), stages[2:], strict=True
    ):
        np.testing.assert_allclose(ours, theirs[0].permute(1, 2, 0), rtol=1e-4, atol=1e-4)


def test_only_the_pinned_content_is_read(tmp_path, monkeypatch):
    (file := tmp_path / "model.safetensors").write_bytes(b"weights")
    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", lambda *_, **__: str(file))
    pinned = weights.Weights("a/b", "0" * 40, hashlib.sha256(b"weights").hexdigest())
    assert weights.read(pinned) == b"weights"
    file.write_bytes(b"others")
    with pytest.raises(weights.ModelError, match="Delete it"):
        weights.read(pinned)


def test_a_download_is_announced(monkeypatch, caplog):
    monkeypatch.setattr(huggingface_hub, "get_hf_file_metadata", lambda *_, **__: type("", (), {"size": 5e6}))
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", lambda *_, **__: caplog.text)
    assert "Downloading the model" in str(weights.fetch(weights.Weights("a/b", "0" * 40, "")))


def test_without_a_network_ingest_is_model_free_and_says_so(folder, tmp_path):
    with socket.socket() as silent:  # It is bound, but does not listen.
        silent.bind(("127.0.0.1", 0))
        cut_off = os.environ | {
            "LAMELLA_PRETRAINED": "",
            "HF_HUB_CACHE": str(tmp_path / "cache"),
            "HF_ENDPOINT": f"http://127.0.0.1:{silent.getsockname()[1]}",
            "no_proxy": "127.0.0.1",
        }
        default = run("ingest", tmp_path / "a.duckdb", folder, env=cut_off)
        insisting = run("ingest", tmp_path / "b.duckdb", folder, "--pretrained", env=cut_off)
    assert (default.returncode, "model-free features only" in default.stderr) == (0, True)
    assert (insisting.returncode, "downloading it failed" in insisting.stderr) == (1, True)
    assert not (tmp_path / "b.duckdb").exists()


@pytest.mark.parametrize(("first", "later"), ["01", "10"])
def test_a_collection_keeps_the_features_of_its_first_images(
    first, later, folder, tmp_path, monkeypatch, networks
):
    archive = lamella.connect(tmp_path / "a.duckdb")
    monkeypatch.setenv("LAMELLA_PRETRAINED", first)
    archive.ingest(folder)
    archive.index("euclidean")
    monkeypatch.setenv("LAMELLA_PRETRAINED", later)
    write_stripes(folder / "new.png", 9)
    report = archive.ingest(folder)
    assert (report.added, report.changed, "patterns" in group_names(report)) == (1, 0, first == "1")
    Image.open(folder / "1.png").save(tmp_path / "copy.tif")
    assert list(archive.nearest(tmp_path / "copy.tif", k=1)) == [("1.png", 0.0)]

    with pytest.raises(lamella.InputError, match="--replace"):
        archive.ingest(folder, pretrained=later == "1")
    renewed = archive.ingest(folder, pretrained=later == "1", replace=True)
    assert ("patterns" in group_names(renewed)) == (later == "1")


@pytest.mark.parametrize("shape", [(2, 2), (2, 3000), (31, 33)])
def test_odd_and_flat_images_have_finite_features(shape, tmp_path, networks):
    from lamella_ingest.images.describe import Job, describe_file
    from lamella_ingest.images.settings import ImageSettings

    Image.fromarray(np.full(shape, 200, np.uint8)).save(tmp_path / "flat.png")
    settings = ImageSettings(network=weights.RESNET_50.name).renewed()
    assert np.isfinite(describe_file(Job(tmp_path / "flat.png"), settings).features).all()
