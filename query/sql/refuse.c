#include "query/sql/refuse.h"

/* The words for a kind of node or a field of the parse tree. Where the tree gives no location of
 * use, the error points to the first of `keywords` that follows. */
static const struct feature {
    const char *tree_names;
    const char *words;
    const char *keywords;
} features[] = {
    { "a_array_expr array_bounds", "an array" },
    { "a_indirection indirection", "a subscript or field selection" },
    { "access_method", "USING", "using" },
    { "catalogname schemaname", "a schema name" },
    { "collate_clause coll_clause", "COLLATE" },
    { "coldeflist", "a list of column types" },
    { "compression", "COMPRESSION", "compression" },
    { "concurrent", "CONCURRENTLY", "concurrently" },
    { "cycle_clause", "CYCLE", "cycle" },
    { "fdwoptions", "OPTIONS", "options" },
    { "func_variadic", "VARIADIC", "variadic" },
    { "grouping_set", "a grouping set here" },
    { "inh_relations", "INHERITS", "inherits" },
    { "into_clause", "SELECT INTO", "into" },
    { "is_local", "SET LOCAL", "local" },
    { "is_rowsfrom", "ROWS FROM" },
    { "locking_clause", "FOR UPDATE or FOR SHARE", "for" },
    { "merge_stmt", "MERGE" },
    { "named_arg_expr", "a named argument" },
    { "of_typename", "CREATE TABLE OF", "of" },
    { "oncommit on_commit", "ON COMMIT", "on" },
    { "options", "WITH (options)", "with" },
    { "ordinality", "WITH ORDINALITY", "ordinality" },
    { "over", "OVER here", "over" },
    { "override", "OVERRIDING", "overriding" },
    { "partbound partspec", "PARTITION", "partition" },
    { "range_table_sample", "TABLESAMPLE", "tablesample" },
    { "range_table_func xml_expr xml_serialize", "XML" },
    { "returning_list", "RETURNING", "returning" },
    { "row_expr", "a row value" },
    { "search_clause", "SEARCH", "search" },
    { "set_to_default", "DEFAULT in an expression" },
    { "setof", "SETOF" },
    { "table_like_clause", "CREATE TABLE LIKE" },
    { "tablespacename table_space_name", "TABLESPACE", "tablespace" },
    { "use_op", "ORDER BY ... USING", "using" },
    { "with_check_option", "WITH CHECK OPTION" },
    { "with_clause", "WITH here" },
};

static const struct feature *find_feature(const char *tree_name)
{
    for (size_t i = 0; i < COUNT_OF(features); i++)
        if (word_is_among((struct text){ tree_name, strlen(tree_name) }, features[i].tree_names))
            return &features[i];
    return NULL;
}

int refuse_feature(struct binder *b, int location, const char *feature)
{
    (void)sql_error(b->err, location < 0 ? source_location(&b->source, 0) : location,
                    "%s is not supported", feature);
    return error_classify(b->err, STATE_NOT_SUPPORTED);
}

/* `owner` is the location of what holds it. */
static int refuse_part(struct binder *b, const char *tree_name, int location, int owner)
{
    const struct feature *feature = find_feature(tree_name);

    if (feature && feature->keywords)
        for (size_t i = source_token_at(&b->source, owner); i < b->source.token_count; i++)
            if (source_is_word(&b->source, i, feature->keywords))
                return refuse_feature(b, source_location(&b->source, i), feature->words);
    return refuse_feature(b, location < 0 ? owner : location, feature ? feature->words : tree_name);
}

int refuse_node(struct binder *b, const PgQuery__Node *node)
{
    return refuse_part(b, tree_kind_name(node), -1, tree_location(&node->base));
}

int refuse_other_fields(struct binder *b, const ProtobufCMessage *message, const char *handled)
{
    int location;
    const char *field = tree_other_field(message, handled, &location);

    return field ? refuse_part(b, field, location, tree_location(message)) : 0;
}

int refuse_statement(struct binder *b, const PgQuery__Node *node)
{
    static const char leading_words[] = "create alter drop start refresh or replace unique temp "
                                        "temporary recursive materialized foreign";
    const struct feature *feature = find_feature(tree_kind_name(node));
    if (feature)
        return refuse_feature(b, -1, feature->words);

    char words[64];
    size_t size = 0;
    for (size_t i = 0; i == 0 || source_is_word(&b->source, i - 1, leading_words); i++) {
        struct text word = source_token_text(&b->source, i);
        if (i && size < sizeof words - 1)
            words[size++] = ' ';
        for (size_t at = 0; at < word.size && size < sizeof words - 1; at++)
            words[size++] = word.data[at] & ~0x20;
    }
    words[size] = '\0';
    return refuse_feature(b, -1, words);
}
