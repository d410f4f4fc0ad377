"""What each view and column means. These become their COMMENTs; a name means the same wherever it occurs."""

from corpus.analyses import ANALYSERS

VIEWS = {
    "posts": "One row for every post seen, flagged or not: the denominator of a rate. Holds no text.",
    "flagged_posts": "Posts flagged for any aspect, with their text and evidence. A flag is no diagnosis.",
    "audit_sample": (
        "The posts whose text is kept: all flagged posts and a random sample of the others. "
        "Weight each by 1 / inclusion_probability."
    ),
    "findings": (
        "A model's answer for each aspect of a post, a lab's own aspects included. "
        "Posts that the prefilter dropped have none, unless they are in the audit sample."
    ),
    "evidence": "The passages behind each flag, with their places in the post.",
    "all_findings": (
        "Every model's answers, with those of `mhl rescore` and those on imported_posts. "
        "A post may have several models' here, so choose one."
    ),
    "analyses": (
        "The analysers' results, with one row for each post that any of them read. "
        "Join it to flagged_posts or to imported_posts, since it covers both."
    ),
    "affect": "How each flagged post feels, as the affect analyser estimates it.",
    "sentence_affect": "The same for each sentence of a flagged post.",
    "causes": "Emotions that flagged posts show, each with a cause. A post may have several, or none.",
    "questions": "What flagged posts ask about: a row for each topic, and none if a post asks nothing.",
    "rubric": "Flagged posts' scores on a lab's own scale. Two models may have different scales.",
    "all_analyses": "Each result in full, with those on imported_posts and those of earlier models.",
    "imported_posts": "Posts from `mhl import`, which somebody may have chosen. They are in no count.",
    "daily_counts": "Posts and flags by board and Taipei day.",
    "daily_aspect_counts": "Flags by board, Taipei day, aspect and model, a lab's own aspects included.",
    "set_aside_posts": "Posts that could not be processed, and so are in no other view.",
    "labels": (
        "The coders' answer for each aspect of a post, by queue. It is the aspect alone: "
        "help_seeking is yes for the act, whether or not another aspect holds."
    ),
    "audit_draws": "The posts drawn for blind labelling, answered or not. Weight by 1 / audit_probability.",
    "exports": "Every export, download and backup that mhl has made.",
}
"""The views in `public`, which are all that the researchers' role may read."""

ASPECTS = {
    "disorder": "saying that the author has a mental disorder",
    "emotion": "describing the author's marked distress",
    "help_seeking": "saying that the author sought professional help (asked only if another aspect holds)",
}

COLUMNS = {
    "post_id": "The post's number in this database, for joins. It means nothing on PTT.",
    "board": "The PTT board.",
    "article_id": "PTT's id of the article, which leads to its page. Closed to researchers.",
    "author": "A keyed pseudonym, the same for all posts of one PTT account. Null if the post names nobody.",
    "posted_at": "When the post was published. Null if unknown.",
    "stored_at": "When the post was stored.",
    "title": "The post's title.",
    "content": "The author's own words, without quotations, signature or pushes, and with contacts masked.",
    "model": "The name of the model that judged the post.",
    "stage": "Where the post left the cascade: prefilter (dropped), detector (read and cleared) or flagged.",
    "flags": "Every aspect for which the post was flagged.",
    "in_sample": "Whether the post is in audit_sample.",
    "inclusion_probability": "The chance that the post had of entering audit_sample: 1 if it was flagged.",
    "aspect": "The question asked of the post, such as disorder, emotion or help_seeking.",
    "flag": "Whether the model's answer is yes.",
    "score": "The model's probability of a yes, from 0 to 1; 0 if the cascade did not reach the aspect.",
    "rank": "The passage's place among those for its flag; 1 is the clearest.",
    "field": "Where the passage is: title or content.",
    "start_offset": "The number of characters in the field before the passage.",
    "end_offset": "The number of characters in the field up to the passage's end.",
    "passage": "The words between the two offsets.",
    "evidence": "The passages behind the flag, clearest first, each on a new line.",
    "analyser": "Which analyser gave the result: affect, causes, questions or rubric.",
    "is_latest": "False once `mhl rescore` has put another model's result in its place.",
    "result": "The result as JSON, with passages as offsets. Null if the post had no words to read.",
    "valence": "The feeling's estimated valence, from 1 (unpleasant) to 9 (pleasant).",
    "arousal": "The feeling's estimated arousal, from 1 (calm) to 9 (excited).",
    "place": "The row's place among those of its post, from 1.",
    "sentence": "The sentence's words. Null once the post's text is removed.",
    "clause": "The words that show the emotion. Null once the post's text is removed.",
    "cause": "The words that give a reason for the emotion. Null once the post's text is removed.",
    "topic": "What the post asks about, as one of the model's labels, such as treatment.",
    "cause_emotions": "The emotions for which a cause was found, separated by semicolons. Empty for none.",
    "causes": "A line for each cause: the emotion, the words that show it, an arrow, and the cause's words.",
    "questions": "What the post asks about, separated by semicolons. Empty if it asks nothing.",
    "rubric": "The estimated score on a lab's own scale, the one that the model was trained on.",
    "measure": "What is summed: a value, or the posts with a label. Null for the posts that have a result.",
    "total": "The sum over the latest results. A row is left out where it is zero.",
    "day": "The date of publication in Taipei. Null for posts whose time is unknown.",
    "posts": "The number of posts seen.",
    "passed_prefilter": "The number of posts that the detector read.",
    "flagged": "The number of posts flagged.",
    "position": "How far the crawler has come, in a form of its own.",
    "succeeded_at": "When a step of the crawl last succeeded.",
    "caught_up_at": "When the crawler last reached the board's newest post.",
    "error": "Why the last step failed. Null if it succeeded.",
    "failed_at": "When a step last failed.",
    "reason": "Why the post could not be processed.",
    "set_aside_at": "When the post was set aside.",
    "role": "The name of the researchers' role.",
    "password": "The role's password, with which mhl runs researchers' queries.",
    "audit_key": "The post's fixed random number, which orders the audit queue. Null outside audit_sample.",
    "draws_before": "The last audit draw made before the post was stored.",
    "removed": "Why the text is gone: forgotten, deleted (on PTT) or expired. Null otherwise.",
    "sampled": "The number of posts that entered audit_sample.",
    "checked_at": "When the post was last looked for on PTT.",
    "was_missing": "Whether the last look found the post gone. A second such look removes the text.",
    "queue": "Where the label was given: audit (blind, for estimates), or improve or import (for training).",
    "coder": "Who labelled the post.",
    "is_ruling": "Whether the label settles a disagreement.",
    "answer": "Whether the aspect holds. Null while the coders disagree.",
    "borderline": "Whether the coder found it a close call.",
    "passages": "The evidence for a yes, as a list of field, start and end.",
    "labelled_at": "When the label was given.",
    "coders": "The number of coders who answered.",
    "said_yes": "The number of coders who answered yes.",
    "task_id": "The number of one post's being handed to one coder.",
    "state": "Whether the task is open, skipped or done.",
    "changed_at": "When the state last changed.",
    "draw_id": "The draw's place among all audit draws.",
    "is_flagged": "Which of the board's two strata is meant: its flagged posts, or the others.",
    "reach": "After this draw, every post then in the stratum with a lower audit_key had been drawn.",
    "audit_probability": "The chance that the post had of being both kept and drawn for the audit.",
    "digest": "A hash of an author's pseudonym or of an article's address, which is not to be stored.",
    "card": "The model's README.md.",
    "decision_id": "The decision's number.",
    "decided_at": "When the decision was made.",
    "live_model": "The model that was live until the decision.",
    "labels_until": "The time of the newest label that retraining had. Null for a decision made by hand.",
    "figures": "The candidate's and the live model's figures. Null for a decision made by hand.",
    "account": "A person's name in the workbench, or on the machine for a command.",
    "password_hash": "The account's password, hashed with scrypt.",
    "export_id": "The export's number.",
    "exported_at": "When the export began.",
    "description": "What was asked for.",
    "version_num": "The newest migration applied.",
    **{
        f"{name}_model": f"The {name} analyser's model. Null unless it read the post, once flagged."
        for name in ANALYSERS
    },
    **{aspect: f"Whether the post was flagged as {meaning}." for aspect, meaning in ASPECTS.items()},
    **{f"{aspect}_score": f"The probability of {aspect}, from 0 to 1; 0 if not asked." for aspect in ASPECTS},
    **{
        f"{aspect}_evidence": f"The passages behind the {aspect} flag, clearest first, each on a new line."
        for aspect in ASPECTS
    },
}

EXCEPTIONS = {
    **{
        ("daily_counts", aspect): f"The number of posts flagged as {meaning}."
        for aspect, meaning in ASPECTS.items()
    },
    ("causes", "emotion"): "The emotion: anger, disgust, fear, happiness, sadness or surprise.",
    ("analyses", "stage"): "flagged for a post of flagged_posts, or imported for one of imported_posts.",
    ("rubric", "score"): COLUMNS["rubric"],
    ("analysis_tallies", "board"): "The PTT board. Null for the sum over all boards.",
    ("decisions", "model"): "The model that was promoted, turned down or gone back to.",
    ("decisions", "reason"): "What was decided and why, as a code.",
}


def describe(relation: str, column: str) -> str:
    return EXCEPTIONS.get((relation, column), COLUMNS[column])
