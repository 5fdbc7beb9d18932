create or replace macro quoted(text, mark) as mark || replace(text, mark, mark || mark) || mark;

-- noqa: disable=PRS
comment on macro quoted is 'Text as a SQL string or identifier, by which quotation mark is given.';
