import logging
from functools import partial

import numpy as np
import pytest

from detector import folder
from mhl.models.following import Following, stages_of
from mhl.models.shelf import Shelf, load_live
from mhl.settings import load
from store import decisions
from tests.test_retraining.helpers import renamed, run, save


def test_promoting_and_rolling_back_are_recorded_and_reach_scan(settings, engine, toy_model, tmp_path):
    run("models", "promote", renamed(toy_model, "../我的 model", tmp_path))
    assert load_live(settings).name == "../我的 model"
    assert load_live(settings).path.parent == settings.home / "models"
    assert load_live(load(model=toy_model.path)).name == toy_model.name
    run("models", "rollback")
    assert '"disorder":{"flag":true' in run(
        "scan", save(tmp_path / "a.jsonl", [{"content": "鬱"}]), "--jsonl"
    ).stdout.replace(" ", "")
    assert [toy_model.name, "live"] in [line.split()[:2] for line in run("models").stdout.splitlines()]
    run("models", "rollback")
    assert load_live(settings).path == folder.STARTER
    assert "The starter is live" in run("models", "rollback", status=1).stderr
    assert "no model or folder" in run("models", "promote", "unheard-of", status=1).stderr
    run("models", "promote", "../我的 model")
    reasons = [decision.reason for decision in decisions.read_all(engine)]
    assert reasons == ["by_hand", "rollback", "rollback", "by_hand", "by_hand"]


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: (path / folder.WEIGHTS_FILE).write_bytes(b"half"),
        lambda path: (path / folder.MANIFEST_FILE).unlink(),
        lambda path: np.save(path / folder.PREFILTER_FILE, np.zeros(3)),
    ],
)
def test_a_damaged_model_is_refused_and_stops_no_running_process(
    settings, toy_model, tmp_path, caplog, damage
):
    shelf, stages = Shelf(settings.home), Following(settings, partial(stages_of, settings))
    pinned = Following(load(model=toy_model.path), lambda model: model.name)
    kept = shelf.keep(folder.load(renamed(toy_model, "damaged", tmp_path)))
    damage(shelf.path / kept)
    assert "not a usable model" in run("models", "promote", kept, status=1).stderr

    logging.getLogger().handlers = [caplog.handler]
    shelf.write_history([*shelf.history(), kept])
    assert stages().model_name == stages().model_name == toy_model.name
    assert caplog.text.count("Going on with") == 1
    run("models", "rollback")
    run("models", "promote", renamed(toy_model, "sound", tmp_path))
    assert (stages().model_name, pinned()) == ("sound", toy_model.name)


def test_a_backup_brings_the_promoted_models_back(settings, toy_model, new_database, tmp_path, monkeypatch):
    run("models", "promote", renamed(toy_model, "second", tmp_path))
    run("backup", "--out", tmp_path / "backup.zip")
    monkeypatch.setenv("MHL_HOME", str(tmp_path / "elsewhere"))
    monkeypatch.setenv("MHL_DATABASE_URL", new_database())
    run("restore", tmp_path / "backup.zip")
    live = load_live(load())
    assert live.name == "second"
    assert not any(
        path.stat().st_mode & 0o077 for path in (live.path.parent, live.path, *live.path.iterdir())
    )
    assert "second, against" in run("models").stdout
    assert f"{toy_model.name} is live" in run("models", "rollback").stdout
