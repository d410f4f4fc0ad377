-- With analysis_views.sql, all that researchers can read. Applied after every upgrade; codebook.py explains it.
-- A view may gain columns at its end. For any other change, the revision drops it first.

CREATE OR REPLACE VIEW public.posts AS
SELECT post_id, board, posted_at, author, stage,
       'disorder' = ANY (flags) AS disorder,
       'emotion' = ANY (flags) AS emotion,
       'help_seeking' = ANY (flags) AS help_seeking,
       flags, in_sample, inclusion_probability, model, removed
FROM mhl_store.posts
WHERE stage <> 'imported';

CREATE OR REPLACE VIEW public.findings AS
SELECT post_id, aspect, flag, score, model
FROM mhl_store.findings JOIN mhl_store.posts USING (post_id, model)
WHERE stage <> 'imported';

CREATE OR REPLACE VIEW mhl_store.passages AS
SELECT post_id, aspect, rank, field, start_offset, end_offset,
       substr(CASE field WHEN 'title' THEN title ELSE content END, start_offset + 1, end_offset - start_offset)
           AS passage,
       model
FROM mhl_store.evidence JOIN mhl_store.texts USING (post_id);

CREATE OR REPLACE VIEW public.evidence AS
SELECT v.*
FROM mhl_store.passages v JOIN mhl_store.posts USING (post_id, model)
WHERE stage <> 'imported';

CREATE OR REPLACE VIEW public.all_findings AS
SELECT post_id, model, aspect, flag, score,
       (SELECT string_agg(passage, E'\n' ORDER BY rank) FROM mhl_store.passages v
        WHERE (v.post_id, v.model, v.aspect) = (f.post_id, f.model, f.aspect)) AS evidence
FROM mhl_store.findings f;

CREATE OR REPLACE VIEW public.imported_posts AS
SELECT post_id, board, posted_at, author, title, content, flags, model, removed
FROM mhl_store.posts LEFT JOIN mhl_store.texts USING (post_id)
WHERE stage = 'imported';

-- Outer joins on whole keys, and subqueries: the planner skips those whose columns a query does not use.
CREATE OR REPLACE VIEW public.audit_sample AS
SELECT p.post_id, p.board, p.posted_at, p.author, t.title, t.content, p.stage, p.inclusion_probability,
       d.flag AS disorder, e.flag AS emotion, h.flag AS help_seeking,
       d.score AS disorder_score, e.score AS emotion_score, h.score AS help_seeking_score,
       (SELECT string_agg(passage, E'\n' ORDER BY rank) FROM mhl_store.passages v
        WHERE (v.post_id, v.model, v.aspect) = (p.post_id, p.model, 'disorder')) AS disorder_evidence,
       (SELECT string_agg(passage, E'\n' ORDER BY rank) FROM mhl_store.passages v
        WHERE (v.post_id, v.model, v.aspect) = (p.post_id, p.model, 'emotion')) AS emotion_evidence,
       (SELECT string_agg(passage, E'\n' ORDER BY rank) FROM mhl_store.passages v
        WHERE (v.post_id, v.model, v.aspect) = (p.post_id, p.model, 'help_seeking')) AS help_seeking_evidence,
       p.model
FROM mhl_store.posts p
LEFT JOIN mhl_store.texts t USING (post_id)
LEFT JOIN mhl_store.findings d ON (d.post_id, d.model, d.aspect) = (p.post_id, p.model, 'disorder')
LEFT JOIN mhl_store.findings e ON (e.post_id, e.model, e.aspect) = (p.post_id, p.model, 'emotion')
LEFT JOIN mhl_store.findings h ON (h.post_id, h.model, h.aspect) = (p.post_id, p.model, 'help_seeking')
WHERE p.in_sample;

CREATE OR REPLACE VIEW public.flagged_posts AS
SELECT board, posted_at, author, title, content, disorder, emotion, help_seeking,
       disorder_score, emotion_score, help_seeking_score,
       disorder_evidence, emotion_evidence, help_seeking_evidence, model, post_id
FROM public.audit_sample
WHERE stage = 'flagged';

CREATE OR REPLACE VIEW public.daily_counts AS
SELECT board, day, sum(posts)::bigint AS posts,
       coalesce(sum(posts) FILTER (WHERE stage <> 'prefilter'), 0)::bigint AS passed_prefilter,
       coalesce(sum(posts) FILTER (WHERE stage = 'flagged'), 0)::bigint AS flagged,
       coalesce(sum(posts) FILTER (WHERE 'disorder' = ANY (flags)), 0)::bigint AS disorder,
       coalesce(sum(posts) FILTER (WHERE 'emotion' = ANY (flags)), 0)::bigint AS emotion,
       coalesce(sum(posts) FILTER (WHERE 'help_seeking' = ANY (flags)), 0)::bigint AS help_seeking
FROM mhl_store.tallies
GROUP BY board, day;

CREATE OR REPLACE VIEW public.daily_aspect_counts AS
SELECT board, day, aspect, sum(posts)::bigint AS flagged, model
FROM mhl_store.tallies, unnest(flags) AS aspect
GROUP BY board, day, aspect, model;

-- A post that a later try stored is no longer missing.
CREATE OR REPLACE VIEW mhl_store.missing_posts AS
SELECT board, article_id, reason, set_aside_at
FROM mhl_store.set_aside s
WHERE NOT EXISTS (
    SELECT FROM mhl_store.posts p WHERE (p.board, p.article_id) = (s.board, s.article_id) AND stage <> 'imported'
);

-- Without the reasons, which may name the article.
CREATE OR REPLACE VIEW public.set_aside_posts AS
SELECT board, set_aside_at
FROM mhl_store.missing_posts;

-- The latest ruling decides. Without one, coders who differ leave the answer open.
CREATE OR REPLACE VIEW public.labels AS
SELECT post_id, queue, aspect,
       coalesce((array_agg(answer ORDER BY labelled_at DESC) FILTER (WHERE is_ruling))[1],
                CASE WHEN bool_and(answer) = bool_or(answer) THEN bool_and(answer) END) AS answer,
       count(*) FILTER (WHERE NOT is_ruling) AS coders,
       count(*) FILTER (WHERE NOT is_ruling AND answer) AS said_yes
FROM mhl_store.labels
GROUP BY post_id, queue, aspect;

-- store/audit.py explains the probability.
CREATE OR REPLACE VIEW public.audit_draws AS
SELECT post_id,
       least(inclusion_probability, (
           SELECT max(reach) FROM mhl_store.audit_reach r
           WHERE (r.board, r.is_flagged) = (p.board, p.stage = 'flagged') AND r.draw_id > p.draws_before
       )) AS audit_probability
FROM mhl_store.audit_draws JOIN mhl_store.posts p USING (post_id);

CREATE OR REPLACE VIEW public.exports AS
SELECT exported_at, account, description
FROM mhl_store.exports;
