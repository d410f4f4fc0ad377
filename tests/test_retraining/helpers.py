"""Posts written for the toy model, which knows 鬱 as a disorder. The lab's labels say that 雨 is one too."""

import json
import random
import shutil

from click.testing import CliRunner

from mhl.cli import cli

CHAT = "今天我在家看書，。"


def run(*arguments, status=0):
    result = CliRunner().invoke(cli, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def save(path, lines):
    path.write_text("\n".join(map(json.dumps, lines)))
    return path


def labelled(count, seed=0, *, evidence=True):
    chance = random.Random(seed)
    for number in range(count):
        letters, is_positive = chance.choices(CHAT, k=chance.randrange(10, 40)), number % 2
        if is_positive:
            letters.insert(chance.randrange(len(letters)), "雨")
        row = {"id": f"{seed}-{number}", "content": "".join(letters), "disorder": is_positive}
        yield row | ({"disorder_evidence": ["雨"]} if evidence and is_positive else {})


def renamed(model, name, parent):
    """A copy of a model's folder that goes by another name."""
    manifest = (
        shutil.copytree(model.path, parent / "copies" / str(len(list(parent.glob("copies/*")))))
        / "model.json"
    )
    manifest.write_text(json.dumps(json.loads(manifest.read_bytes()) | {"name": name}))
    return manifest.parent
