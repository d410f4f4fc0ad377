"""One made-up article, as other tools save it."""

OWN_WORDS = "最近很憂鬱\n下週要回診"
RAW_ARTICLE = f"""作者: madeup01 (山羊先生) 看板: Diary
標題: Re: [心情] 下雨天
時間: Sun Mar  1 18:30:00 2026

※ 引述《other02 (路人)》之銘言：
: 我每天都在哭
: 真的撐不下去

{OWN_WORDS}

--
我的簽名檔

--
※ 發信站: 批踢踢實業坊(ptt.cc), 來自: 192.0.2.1 (臺灣)
推 helper: 我也有恐慌症 03/01 18:40
"""
JWLIN_ARTICLE = {
    "article_id": "M.1772361000.A.1B2",
    "article_title": "Re: [心情] 下雨天",
    "author": "madeup01 (山羊先生)",
    "board": "Diary",
    "content": ": 我每天都在哭 : 真的 撐不下去 : 怎麼辦 最近很憂鬱 下週要回診 Sent from JPTT on my iPhone",
    "date": "Sun Mar  1 18:30:00 2026",
    "ip": "192.0.2.1",
    "messages": [{"push_tag": "推", "push_userid": "helper", "push_content": "我也有恐慌症"}],
}
