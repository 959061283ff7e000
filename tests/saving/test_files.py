"""The file on disk: atomic writing, and what loading refuses."""

import json
import os
import stat
import sys
import zipfile

import numpy as np
import pytest

import streamkit
from streamkit.saving import archive
from tests.saving.test_values import Box


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "model.sk"
    streamkit.save(Box(numbers=np.arange(5.0), text="old"), path)
    return path


def write(path, model, arrays=b"", version=2, compression=zipfile.ZIP_STORED):
    text = model if isinstance(model, str) else json.dumps(model)
    with zipfile.ZipFile(path, "w", compression) as file:
        file.writestr("model.json", f'{{"streamkit_format": {version}, "model": {text}}}')
        file.writestr("arrays.bin", arrays)


def named(name, module):
    return {"name": name, "package": module.partition(".")[0], "module": module}


def box(**fields):
    return {"type": "object", "class": named("Box", Box.__module__), "version": 1, "fields": fields}


def array(**changes):
    return {"type": "array", "dtype": "<f8", "shape": [1], "order": "C", "offset": 0} | changes


def test_the_file_can_be_read_as_the_manual_says(path):
    with zipfile.ZipFile(path) as file:
        document, data = json.loads(file.read("model.json")), file.read("arrays.bin")
    assert document == {"streamkit_format": 2, "model": box(numbers=array(shape=[5]), text="old")}
    assert np.frombuffer(data, "<f8").tolist() == [0, 1, 2, 3, 4]


def test_a_failed_write_leaves_the_old_file_and_nothing_else(path, monkeypatch):
    def disk_full(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", disk_full)
    with pytest.raises(OSError, match="No space"):
        streamkit.save(Box(text="new"), path)
    assert streamkit.load(path).text == "old"
    assert list(path.parent.iterdir()) == [path]


def test_the_data_is_synced_before_the_rename_and_the_folder_after(path, monkeypatch):
    synced = []

    def note(descriptor):
        synced.append((stat.S_ISDIR(os.fstat(descriptor).st_mode), streamkit.load(path).text))

    monkeypatch.setattr(os, "fsync", note)
    streamkit.save(Box(text="new"), path)
    assert synced == [(False, "old"), (True, "new")]


def test_a_private_file_stays_private_and_a_link_stays_a_link(path):
    path.chmod(0o600)
    link = path.with_name("latest")
    link.symlink_to(path)
    streamkit.save(Box(text="new"), link)
    assert link.is_symlink()
    assert streamkit.load(path).text == "new"
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


def test_missing_places_are_named(tmp_path):
    with pytest.raises(streamkit.ParameterError, match="there is no folder"):
        streamkit.save(Box(), tmp_path / "absent" / "model.sk")
    with pytest.raises(FileNotFoundError, match=r"absent\.sk"):
        streamkit.load(tmp_path / "absent.sk")


def test_every_truncation_is_refused(path):
    whole = path.read_bytes()
    for length in range(len(whole)):
        path.write_bytes(whole[:length])
        with pytest.raises(streamkit.InputError, match=r"cannot load .*model\.sk: .*damaged"):
            streamkit.load(path)


def test_no_changed_byte_gives_another_model(path):
    whole, n_refused = path.read_bytes(), 0
    for position, byte in enumerate(whole):
        path.write_bytes(whole[:position] + bytes([byte ^ 0x11]) + whole[position + 1 :])
        try:
            model = streamkit.load(path)
        except streamkit.InputError:
            n_refused += 1
        else:
            assert (model.numbers.tolist(), model.text) == ([0, 1, 2, 3, 4], "old")
    assert n_refused > len(whole) / 2


def test_a_newer_format_is_refused(path):
    write(path, box(), version=3)
    with pytest.raises(streamkit.InputError, match="format 3, from a newer streamkit"):
        streamkit.load(path)


@pytest.mark.parametrize("depth", [101, 100_000])
def test_deep_nesting_is_refused(path, depth):
    write(path, '{"type":"list","items":[' * depth + "]}" * depth)
    with pytest.raises(streamkit.InputError, match="more than 100 levels"):
        streamkit.load(path)


def test_the_size_limit_holds_both_ways(path, monkeypatch):
    monkeypatch.setitem(archive.MAX_BYTES, "arrays.bin", 39)
    with pytest.raises(streamkit.InputError, match="takes 40 bytes, and the limit is 39"):
        streamkit.load(path)
    with pytest.raises(streamkit.InputError, match="takes 48 bytes, and the limit is 39"):
        streamkit.save(Box(numbers=np.zeros(6)), path)


def test_a_compressed_file_is_not_unpacked(path):
    write(path, box(), bytes(10**6), compression=zipfile.ZIP_DEFLATED)
    with pytest.raises(streamkit.InputError, match="without compression"):
        streamkit.load(path)


@pytest.mark.parametrize(
    "model",
    [
        box(a=array(shape=[10**12])),
        box(a=array(dtype="|O")),
        box(a=array(), b=array()),
        box(a={"type": "pickle"}),
        box() | {"version": None},
        box(a={"type": "same", "as": 4}),
        5,
    ],
)
def test_contents_that_save_cannot_have_written_are_refused(path, model):
    write(path, model, bytes(8))
    with pytest.raises(streamkit.InputError, match=r"damaged|no model"):
        streamkit.load(path)


def test_a_module_that_a_file_names_is_not_imported(path, monkeypatch):
    path.with_name("bystander.py").write_text("import streamkit\nclass Own(streamkit.State): pass")
    monkeypatch.syspath_prepend(path.parent)
    write(path, {"type": "object", "class": named("Own", "bystander"), "fields": {}})
    with pytest.raises(streamkit.InputError, match=r"Import that class first.*bystander\.py:Own"):
        streamkit.load(path)
    assert "bystander" not in sys.modules


@pytest.mark.parametrize(
    ("tag", "name"),
    [
        ("object", named("ZipFile", "zipfile")),
        ("namedtuple", named("DecimalTuple", "decimal")),
        ("object", {"plugin": "other", "distribution": "absent-plugins"}),
    ],
)
def test_other_classes_are_not_built(path, tag, name):
    write(path, box(a={"type": tag, "class": name, "fields": {}}))
    with pytest.raises(streamkit.InputError, match=r"it holds (a|the learner)"):
        streamkit.load(path)


def test_a_class_may_move_between_modules(path):
    moved = {"type": "object", "class": named("Identities", "streamkit.gone.away")}
    write(path, box(a=moved | {"fields": {"next_id": 7}}))
    assert streamkit.load(path).a.fresh(1).tolist() == [7]


def test_a_learner_is_stored_under_its_registered_name(path):
    streamkit.save(streamkit.make_learner("kmeans"), path)
    with zipfile.ZipFile(path) as file:
        model = json.loads(file.read("model.json"))["model"]
    assert model["class"] == {"plugin": "kmeans", "distribution": "streamkit-ml"}
