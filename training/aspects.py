"""The three aspects, with the prompts and keywords of Huang (2024, tables 4.1 and 4.2), and a lab's own."""

import re
from pathlib import Path

import msgspec

from detector.folder import Aspect, check_order
from training.toml_files import read_toml

BLANK = "[MASK]"
LONGEST_PROMPT = 64
LONGEST_NAME = 40
# An aspect's name is a key in label files, scans and exports, beside these.
TAKEN_NAMES = re.compile(
    "id|board|author|title|content|posted_at|borderline|evidence|affect|causes|questions|rubric|day|stage|model"
    "|removed|in_sample|post_id|article_id|url|.*_(score|evidence|probability|audit_label)"
)

# A keyword matches inside longer words, so 焦慮 stands for the table's 焦慮(症).
ASPECTS = (
    Aspect(
        name="disorder",
        prompt="我[MASK]精神疾病",
        keywords=tuple(
            """焦慮 強迫 失眠 失調 思覺 恐懼 妄想 恐慌 檢測 自殘 自律 吻合 身心科 被害 傾向
            季節 人格 自殺 鬱症 診斷 安眠藥 幻聽 厭食 鎮定劑 社交 憂鬱 精神病""".split()
        ),
    ),
    Aspect(
        name="emotion",
        prompt="我[MASK]情緒方面的問題",
        keywords=tuple(
            """低落 崩潰 焦慮 緊張 心情很差 煩躁 憤怒 情緒 恐懼 大哭 起伏 痛苦 鬱悶 低潮 恐慌
            不穩定 悶悶 不開心 不愉快 負面 不快樂 胸口 沒來由 焦躁 心痛 生理 憂鬱 眼淚 心情
            起伏很大 蟑螂 自卑 深淵 起起伏伏 更糟 反反覆覆 不安 好慘 自責 現象 內心 哭泣
            悲觀 糟糕 悲傷 出現 敏感 空虛 哭""".split()
        ),
    ),
    Aspect(
        name="help_seeking",
        column="help",
        requires_any=("disorder", "emotion"),
        prompt="我[MASK]主動尋求協助，來處理精神疾病或情緒問題",
        keywords=tuple(
            """回診 心理師 乖乖 張老師 報到 先前 住院 鬱症 諮商 諮商師 近況 確切 劑量 網站 廣泛性
            理所當然 瘋子 季節性 換藥 慮病 安寧 每週 耳鼻喉科 宗教 拿藥 服藥 出院 失真 長庚
            病房 診斷 身心科 行屍走肉 實習 求診""".split()
        ),
    ),
)


class _File(msgspec.Struct, forbid_unknown_fields=True):
    keep: tuple[str, ...] = ()
    aspect: tuple[Aspect, ...] = ()

    def __post_init__(self) -> None:
        built_in = [aspect.name for aspect in ASPECTS]
        if not set(self.keep) <= set(built_in):
            raise ValueError(f"keep may name only {', '.join(built_in)}")
        if not self.aspects():
            raise ValueError("it has no [[aspect]]")
        check_order(self.aspects())
        for aspect in self.aspect:
            _check(aspect)

    def aspects(self) -> tuple[Aspect, ...]:
        return (*(aspect for aspect in ASPECTS if aspect.name in self.keep), *self.aspect)


def load_aspects(path: Path | None) -> tuple[Aspect, ...]:
    """Read a TOML file of the built-in aspects to keep and of new ones. Without one, give the three."""
    return read_toml(path, _File).aspects() if path else ASPECTS


def _check(aspect: Aspect) -> None:
    name = aspect.name
    if TAKEN_NAMES.fullmatch(name) or len(name) > LONGEST_NAME:
        raise ValueError(f"the name {name} is taken by a column of results, or is over {LONGEST_NAME} long")
    if aspect.prompt and (aspect.prompt.count(BLANK) != 1 or len(aspect.prompt) > LONGEST_PROMPT):
        raise ValueError(f"{name}'s prompt needs one {BLANK}, in at most {LONGEST_PROMPT} characters")
    if not all(any(map(str.isalnum, keyword)) for keyword in aspect.keywords):
        raise ValueError(f"{name} has a keyword without a word in it")
