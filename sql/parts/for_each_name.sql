create or replace macro for_each_name(names, template, separator) as
list_aggregate(
    list_transform(
        names,
        lambda name: format(
            template, '''' || replace(name, '''', '''''') || '''', '"' || replace(name, '"', '""') || '"'
        )
    ),
    'string_agg',
    separator
);

-- noqa: disable=PRS
comment on macro for_each_name is 'SQL text: `template` once for each name, with the name quoted as a string in place
of `{0}` and as an identifier in place of `{1}`.';
