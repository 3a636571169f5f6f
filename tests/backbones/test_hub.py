"""Downloads, from a stand-in for the hub unless a test says otherwise."""

import pickle
import re

import pytest

from reference.scenes import patterns
from sparsight import Recognizer, load
from sparsight.features import DeepFeatures

torch = pytest.importorskip("torch")
timm = pytest.importorskip("timm")
safetensors = pytest.importorskip("safetensors.torch")

from huggingface_hub.utils import EntryNotFoundError  # noqa: E402

from sparsight.backbones import hub  # noqa: E402

BACKBONE = "test_resnet"
OLD, NEW = "a" * 40, "b" * 40


@pytest.fixture
def publish(tmp_path, monkeypatch):
    """Adds a commit with new weights to the stand-in, and forgets what this process downloaded."""
    commits = []

    def download(repository, filename, revision):
        path = tmp_path / "snapshots" / (revision or commits[-1]) / filename
        if not path.exists():
            raise EntryNotFoundError(filename)
        return str(path)

    def add(commit, filename="model.safetensors"):
        torch.manual_seed(len(commits))
        commits.append(commit)
        path = tmp_path / "snapshots" / commit / filename
        path.parent.mkdir(parents=True)
        save = safetensors.save_file if path.suffix == ".safetensors" else torch.save
        save(timm.create_model(BACKBONE).state_dict(), path)
        hub._download_once.cache_clear()
        return path

    monkeypatch.setattr(hub, "hf_hub_download", download)
    yield add
    hub._download_once.cache_clear()


def test_the_recorded_revision_finds_the_weights_after_the_hub_changes(publish):
    file = publish(OLD)
    fitted = DeepFeatures(BACKBONE).fit(None)
    old = fitted.identify()
    assert (old.revision, old.file) == (OLD, None)
    assert old.digest == DeepFeatures(BACKBONE, weights=file).identify().digest

    publish(NEW)
    newest = DeepFeatures(BACKBONE).identify()
    assert newest.revision == NEW
    assert newest.digest != old.digest
    assert DeepFeatures(BACKBONE, revision=OLD).identify() == old
    assert pickle.loads(pickle.dumps(fitted)).identify() == old
    assert fitted.fit(None).identify() == newest


def test_a_saved_model_opens_after_the_hub_changes(publish, tmp_path):
    file, (images, labels) = publish(OLD), patterns(3, 2, 0)
    model = Recognizer("deep", backbone=BACKBONE).fit(images, labels)
    model.save(tmp_path / "model")
    expected, newer = model.transform(images), publish(NEW)
    assert (load(tmp_path / "model").transform(images) == expected).all()

    # The commit is gone, and the latest has other weights, and then the same.
    file.rename(tmp_path / "kept")
    hub._download_once.cache_clear()
    with pytest.raises(ValueError, match="other weights"):
        load(tmp_path / "model")
    (tmp_path / "kept").replace(publish("c" * 40, newer.name))
    assert (load(tmp_path / "model").transform(images) == expected).all()


def test_workers_get_the_clients_revision(publish):
    pytest.importorskip("distributed")
    from sparsight.cluster.parcel import Parcel

    publish(OLD)
    features = DeepFeatures(BACKBONE)
    sent = pickle.dumps(Parcel(lambda _: features.identify()))
    publish(NEW)
    assert pickle.loads(sent)(None).revision == OLD


def test_a_file_overrides_the_revision(publish):
    file = publish(OLD)
    identity = DeepFeatures(BACKBONE, weights=file, revision=NEW).identify()
    assert (identity.revision, identity.file) == (None, str(file))


def test_a_missing_revision_is_named_and_not_replaced(publish):
    publish(NEW)
    with pytest.raises(OSError, match=f"at revision {OLD} could not be downloaded"):
        DeepFeatures(BACKBONE, revision=OLD).fit(None)


def test_a_repository_without_safetensors_gives_its_pickle(publish):
    file = publish(OLD, "pytorch_model.bin")
    expected = DeepFeatures(BACKBONE, weights=file).identify().digest
    assert DeepFeatures(BACKBONE).identify().digest == expected


def test_a_backbone_that_is_not_on_the_hub_comes_from_its_address(publish, tmp_path, monkeypatch):
    file = publish(OLD, "published.pth")
    config = timm.get_pretrained_cfg(BACKBONE)
    config.hf_hub_id, config.url = None, file.as_uri()
    monkeypatch.setattr(hub, "pretrained_config", lambda name: config)
    monkeypatch.setattr(torch.hub, "get_dir", lambda: str(tmp_path / "torch"))
    identity = DeepFeatures(BACKBONE).identify()
    assert identity.digest == DeepFeatures(BACKBONE, weights=file).identify().digest
    assert (identity.revision, identity.file) == (None, None)


def test_the_real_hub_gives_a_commit_that_can_be_asked_for():
    try:
        identity = DeepFeatures("dinov2").identify()
    except OSError:
        pytest.skip("the model hub cannot be reached")
    assert re.fullmatch("[0-9a-f]{40}", identity.revision)
    assert DeepFeatures("dinov2", revision=identity.revision).identify() == identity
