create or replace macro name_words(metric) as
[lower(metric)]
|| regexp_extract_all(lower(metric), '[a-z0-9]+')
|| regexp_extract_all(lower(regexp_replace(metric, '([a-z]{2})([A-Z])', '\1 \2', 'g')), 'f1|[a-z]+');

-- noqa: disable=PRS
comment on macro name_words is 'A name and its words in lower case, with and without their digits and humps.';
