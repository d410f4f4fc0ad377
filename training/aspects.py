"""The three aspects, with the prompts and keywords of Huang (2024, tables 4.1 and 4.2)."""

from detector.folder import Aspect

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
