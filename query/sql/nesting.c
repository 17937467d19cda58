#include "query/sql/nesting.h"

static unsigned group_depth(const struct nesting_group *group)
{
    return group->clauses + MAX(group->earlier, group->chain + group->inner);
}

static void open_group(struct nesting *nesting, bool is_case)
{
    const struct nesting_group *parent = nesting->top++;
    *nesting->top = (struct nesting_group){
        .is_case = is_case,
        .outside = parent->outside + parent->clauses + parent->chain + 1,
    };
}

static void close_group(struct nesting *nesting)
{
    if (nesting->top == nesting->groups)
        return;
    unsigned depth = group_depth(nesting->top--) + 1;
    nesting->top->inner = MAX(nesting->top->inner, depth);
}

/* CASE is also a valid column label, and then has no END. */
static void close_cases(struct nesting *nesting)
{
    while (nesting->top->is_case)
        close_group(nesting);
}

static void end_item(struct nesting_group *group)
{
    group->earlier = MAX(group->earlier, group->chain + group->inner);
    group->chain = group->inner = group->betweens = 0;
}

static bool is_operator_character(char symbol)
{
    return symbol && strchr("+-*/<>=~!@#%^&|`?:", symbol);
}

/* Adjacent characters make one operator, except that a sign may be one of its own. */
static bool starts_operator(const struct source *source, size_t index)
{
    char symbol = source_symbol(source, index);
    if (symbol == '+' || symbol == '-')
        return true;
    if (!is_operator_character(symbol) || source->parser_input[source->tokens[index].start] == '$')
        return false;
    return !is_operator_character(source_symbol(source, index - 1)) ||
           source->tokens[index - 1].end < source->tokens[index].start;
}

static void count_symbol(struct nesting *nesting, const struct source *source, size_t index)
{
    char symbol = source_symbol(source, index);

    if (symbol == '(' || symbol == '[') {
        open_group(nesting, false);
    } else if (symbol == ')' || symbol == ']') {
        close_cases(nesting);
        close_group(nesting);
    } else if (symbol == ',') {
        end_item(nesting->top);
    } else if (starts_operator(source, index)) {
        nesting->top->chain++;
    }
}

static void count_word(struct nesting *nesting, const struct source *source, size_t index)
{
    struct nesting_group *top = nesting->top;

    if (source_is_word(source, index, "select join union intersect except")) {
        close_cases(nesting);
        nesting->top->clauses++;
    } else if (source_is_word(source, index, "case")) {
        open_group(nesting, true);
    } else if (top->is_case && source_is_word(source, index, "end")) {
        close_group(nesting);
    } else if (top->betweens && source_is_word(source, index, "and")) {
        top->betweens--;
    } else if (source_is_word(source, index, "and or when then else")) {
        end_item(top);
    } else if (source_is_word(source, index, "between")) {
        top->betweens++;
        top->chain++;
    } else if (source_is_word(source, index,
                              "not is isnull notnull in like ilike similar collate at operator")) {
        top->chain++;
    }
}

void nesting_init(struct nesting *nesting)
{
    nesting->groups[0] = (struct nesting_group){ 0 };
    nesting->top = nesting->groups;
    nesting->token_count = 0;
}

int nesting_check(struct nesting *nesting, const struct source *source, size_t end,
                  struct error *err)
{
    /* Every level takes a token. */
    if (end <= SQL_MAX_NESTING)
        return 0;

    while (nesting->token_count < end) {
        size_t i = nesting->token_count++;

        /* After a dot, any keyword is a name. */
        if (source->tokens[i].kind == TOKEN_WORD && source_symbol(source, i - 1) != '.')
            count_word(nesting, source, i);
        else if (source->tokens[i].kind == TOKEN_SYMBOL)
            count_symbol(nesting, source, i);

        if (nesting->top->outside + group_depth(nesting->top) > SQL_MAX_NESTING) {
            int rc = sql_error(err, source_location(source, i),
                               "the statement is nested deeper than the limit of %d levels",
                               SQL_MAX_NESTING);
            error_hint(err, "each operator in a chain is a level; group a long chain in brackets");
            return rc;
        }
    }
    return 0;
}
