-- The analysers' results, as researchers read them. The rules at the head of views.sql hold here too.

CREATE OR REPLACE VIEW public.all_analyses AS
SELECT post_id, analyser, model, is_latest, result
FROM mhl_store.analyses;

CREATE OR REPLACE VIEW mhl_store.results AS
SELECT post_id, board, posted_at, analyser, a.model, result
FROM mhl_store.analyses a JOIN mhl_store.posts USING (post_id)
WHERE is_latest AND result IS NOT NULL AND stage = 'flagged';

CREATE OR REPLACE FUNCTION mhl_store.quote(passage jsonb, title text, content text) RETURNS text
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN substr(CASE passage ->> 'field' WHEN 'title' THEN title ELSE content END,
              (passage -> 'start')::int + 1, (passage -> 'end')::int - (passage -> 'start')::int);

CREATE OR REPLACE VIEW public.affect AS
SELECT post_id, board, posted_at, (result -> 'valence')::float8 AS valence,
       (result -> 'arousal')::float8 AS arousal, model
FROM mhl_store.results
WHERE analyser = 'affect';

CREATE OR REPLACE VIEW public.sentence_affect AS
SELECT post_id, place::int, mhl_store.quote(part -> 'passage', title, content) AS sentence,
       (part -> 'valence')::float8 AS valence, (part -> 'arousal')::float8 AS arousal, model
FROM mhl_store.results LEFT JOIN mhl_store.texts USING (post_id),
     jsonb_array_elements(result -> 'sentences') WITH ORDINALITY AS parts (part, place)
WHERE analyser = 'affect';

CREATE OR REPLACE VIEW public.causes AS
SELECT post_id, board, posted_at, place::int, pair ->> 'emotion' AS emotion,
       mhl_store.quote(pair -> 'clause', title, content) AS clause,
       mhl_store.quote(pair -> 'cause', title, content) AS cause, model
FROM mhl_store.results LEFT JOIN mhl_store.texts USING (post_id),
     jsonb_array_elements(CASE analyser WHEN 'causes' THEN result END) WITH ORDINALITY AS pairs (pair, place)
WHERE analyser = 'causes';

CREATE OR REPLACE VIEW public.questions AS
SELECT post_id, board, posted_at, topic, model
FROM mhl_store.results, jsonb_array_elements_text(CASE analyser WHEN 'questions' THEN result END) AS topic
WHERE analyser = 'questions';

-- The server may test a query's own conditions before the view's, and so on another analyser's result.
CREATE OR REPLACE VIEW public.rubric AS
SELECT post_id, board, posted_at, (CASE analyser WHEN 'rubric' THEN result END)::float8 AS score, model
FROM mhl_store.results
WHERE analyser = 'rubric';

CREATE OR REPLACE FUNCTION mhl_store.listed(result jsonb, path jsonpath) RETURNS text
LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
RETURN array_to_string(ARRAY(SELECT DISTINCT jsonb_path_query(result, path) #>> '{}' ORDER BY 1), '; ');

CREATE OR REPLACE VIEW public.analyses AS
SELECT p.post_id, p.stage, (a.result -> 'valence')::float8 AS valence, (a.result -> 'arousal')::float8 AS arousal,
       mhl_store.listed(c.result, '$[*].emotion') AS cause_emotions,
       (SELECT string_agg(pair ->> 'emotion' || ': ' || mhl_store.quote(pair -> 'clause', title, content)
                          || ' ← ' || mhl_store.quote(pair -> 'cause', title, content), E'\n')
        FROM mhl_store.texts t, jsonb_array_elements(c.result) pair WHERE t.post_id = c.post_id) AS causes,
       mhl_store.listed(q.result, '$[*]') AS questions, r.result::float8 AS rubric,
       a.model AS affect_model, c.model AS causes_model, q.model AS questions_model, r.model AS rubric_model
FROM mhl_store.posts p
LEFT JOIN mhl_store.analyses a ON (a.post_id, a.analyser) = (p.post_id, 'affect') AND a.is_latest
LEFT JOIN mhl_store.analyses c ON (c.post_id, c.analyser) = (p.post_id, 'causes') AND c.is_latest
LEFT JOIN mhl_store.analyses q ON (q.post_id, q.analyser) = (p.post_id, 'questions') AND q.is_latest
LEFT JOIN mhl_store.analyses r ON (r.post_id, r.analyser) = (p.post_id, 'rubric') AND r.is_latest
WHERE p.stage IN ('flagged', 'imported') AND coalesce(a.model, c.model, q.model, r.model) IS NOT NULL;
