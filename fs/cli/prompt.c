/* prompt.c: a connection ends at its first failure, so the prompt then opens another and repeats
 * the settings. */
#include "fs/cli/prompt.h"

#include "config.h"

#ifdef HAVE_LIBEDIT

#include <ctype.h>
#include <histedit.h>
#include <locale.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "fs/tree/sentence.h"
#include "store/format/escape.h"

enum { HISTORY_LINES = 1000 };

struct prompt {
    const struct options *options;
    const char *format;
    struct budget *budget;
    struct client client; /* has no ops while it is closed */
    struct buffer pending, settings;
    struct sql_splitter splitter;
    enum { NO_TRANSACTION, IN_TRANSACTION, FAILED_TRANSACTION } state;
    uint64_t row_count;
};

static struct job *_Atomic interrupted_job;

static void interrupt(int number)
{
    (void)number;
    interrupted_job->cancelled = true;
}

static struct prompt *prompt_of(EditLine *editor)
{
    void *prompt;

    el_get(editor, EL_CLIENTDATA, &prompt);
    return prompt;
}

static const char *prompt_text(EditLine *editor)
{
    return prompt_of(editor)->splitter.has_tokens ? "  ...> " : "colfs> ";
}

struct completion {
    struct text typed;
    struct buffer common, listing; /* what all the matches start with, and all of them */
    size_t count;
};

static bool is_name_byte(char byte)
{
    return isalnum((uint8_t)byte) || byte == '_' || (uint8_t)byte >= 0x80;
}

/* Names that would need quotes are left out. */
static void offer_name(void *context, const char *name)
{
    struct completion *completion = context;
    struct buffer *common = &completion->common;
    size_t size = 0, shared = 0;

    while (is_name_byte(name[size]))
        size++;
    if (name[size] || strncasecmp(name, completion->typed.data, completion->typed.size) != 0)
        return;
    if (!completion->count)
        buffer_append(common, name, size);
    while (shared < common->size && common->data[shared] == name[shared])
        shared++;
    if (completion->count && shared == size && shared == common->size)
        return;
    while (shared && (name[shared] & 0xc0) == 0x80)
        shared--;
    common->size = shared;
    completion->count++;
    escape_controls(&completion->listing, name, size);
    buffer_puts(&completion->listing, "  ");
}

static unsigned char complete(EditLine *editor, int key)
{
    struct prompt *prompt = prompt_of(editor);
    const LineInfo *line = el_line(editor);
    const char *start = line->cursor;
    unsigned char outcome = CC_REFRESH_BEEP;

    (void)key;
    while (start > line->buffer && is_name_byte(start[-1]))
        start--;
    struct completion completion = { { start, line->cursor - start } };
    buffer_init(&completion.common, prompt->budget);
    buffer_init(&completion.listing, prompt->budget);
    if (completion.typed.size)
        prompt->client.ops->list_names(&prompt->client, offer_name, &completion);

    bool grows = completion.common.size > completion.typed.size;
    buffer_append(&completion.common, "", 1);
    if (grows && !completion.common.failed) {
        el_insertstr(editor, completion.common.data + completion.typed.size);
        outcome = CC_REFRESH;
    } else if (completion.count > 1) {
        printf("\n%.*s\n", (int)completion.listing.size, completion.listing.data);
        outcome = CC_REDISPLAY;
    }
    buffer_fini(&completion.listing);
    buffer_fini(&completion.common);
    return outcome;
}

static struct text text_in(const struct buffer *buffer)
{
    return buffer->size ? (struct text){ buffer->data, buffer->size } : text_empty;
}

static void disconnect(struct prompt *prompt)
{
    uint64_t row_count;
    struct error ignored;

    if (!prompt->client.ops)
        return;
    if (!prompt->client.ops->count_rows(&prompt->client, &row_count, &ignored))
        prompt->row_count += row_count;
    client_close(&prompt->client);
    prompt->client.ops = NULL;
}

static int reconnect(struct prompt *prompt, struct error *err)
{
    disconnect(prompt);
    int rc = client_open(&prompt->client, prompt->options, prompt->format, prompt->budget, err);
    if (rc)
        prompt->client.ops = NULL;
    TRY(rc);
    TRY(buffer_check(&prompt->settings, err));
    return client_run(&prompt->client, text_in(&prompt->settings), err);
}

static void remember_effect(struct prompt *prompt, struct text sql)
{
    if (sql_starts_with(sql, "set") || sql_starts_with(sql, "reset"))
        buffer_append(&prompt->settings, sql.data, sql.size);
    else if (sql_begins_transaction(sql))
        prompt->state = IN_TRANSACTION;
    else if (sql_ends_transaction(sql))
        prompt->state = NO_TRANSACTION;
}

/* The rest of a transaction, which may have been pasted, must not run outside it. */
static void pass_over(struct prompt *prompt, struct text sql)
{
    if (sql_ends_transaction(sql))
        prompt->state = NO_TRANSACTION;
    fputs(prompt->state == NO_TRANSACTION
              ? "colfs: the transaction was rolled back\n"
              : "colfs: the transaction has failed; nothing runs until ROLLBACK\n",
          stderr);
}

static void drop_pending(struct prompt *prompt, size_t size)
{
    buffer_consume(&prompt->pending, size);
    prompt->splitter = (struct sql_splitter){ 0 };
}

/* Outside a transaction, a failure drops the rest of the line. */
static int run_pending(struct prompt *prompt, struct error *err)
{
    for (size_t size; (size = sql_split(&prompt->splitter, text_in(&prompt->pending)));) {
        struct text sql = { prompt->pending.data, size };
        if (prompt->state == FAILED_TRANSACTION) {
            pass_over(prompt, sql);
        } else if (!client_run(&prompt->client, sql, err)) {
            remember_effect(prompt, sql);
        } else {
            sentence_print(err, STDERR_FILENO, prompt->budget);
            if (prompt->state == IN_TRANSACTION) {
                prompt->state = FAILED_TRANSACTION;
                pass_over(prompt, sql);
            } else {
                size = prompt->pending.size;
            }
            TRY(reconnect(prompt, err));
        }
        drop_pending(prompt, size);
    }
    return 0;
}

static int read_lines(struct prompt *prompt, EditLine *editor, History *lines, struct error *err)
{
    for (HistEvent event;;) {
        int size;
        interrupted_job->cancelled = false;
        const char *line = el_gets(editor, &size);
        if (!line) {
            putchar('\n');
            if (!interrupted_job->cancelled)
                return 0;
            drop_pending(prompt, prompt->pending.size);
            continue;
        }
        if (line[strspn(line, " \t\n")])
            history(lines, &event, H_ENTER, line);
        buffer_puts(&prompt->pending, line);
        TRY(buffer_check(&prompt->pending, err));
        TRY(run_pending(prompt, err));
    }
}

static int edit_lines(struct prompt *prompt, EditLine *editor, History *lines, struct error *err)
{
    const char *home = getenv("HOME");
    char path[PATH_MAX] = "";
    HistEvent event;

    if (home)
        snprintf(path, sizeof path, "%s/.colfs_history", home);
    history(lines, &event, H_SETSIZE, HISTORY_LINES);
    history(lines, &event, H_SETUNIQUE, 1);
    history(lines, &event, H_LOAD, path);
    el_set(editor, EL_CLIENTDATA, prompt);
    el_set(editor, EL_PROMPT, prompt_text);
    el_set(editor, EL_EDITOR, "emacs");
    el_set(editor, EL_SIGNAL, 1);
    el_set(editor, EL_HIST, history, lines);
    el_set(editor, EL_ADDFN, "complete", "Completes a name", complete);
    el_set(editor, EL_BIND, "^I", "complete", NULL);
    el_source(editor, NULL);

    interrupted_job = &prompt->client.connection.job;
    sigaction(SIGINT, &(struct sigaction){ .sa_handler = interrupt }, NULL);
    int rc = read_lines(prompt, editor, lines, err);
    signal(SIGINT, SIG_DFL);
    history(lines, &event, H_SAVE, path);
    return rc;
}

int prompt_run(const struct options *options, const char *format, struct budget *budget,
               uint64_t *row_count, struct error *err)
{
    struct prompt prompt = { options, format, budget };

    setlocale(LC_CTYPE, "");
    buffer_init(&prompt.pending, budget);
    buffer_init(&prompt.settings, budget);
    EditLine *editor = el_init("colfs", stdin, stdout, stderr);
    History *lines = history_init();
    int rc = editor && lines ? reconnect(&prompt, err) : error_memory(err);
    if (!rc)
        rc = edit_lines(&prompt, editor, lines, err);
    disconnect(&prompt);
    *row_count = prompt.row_count;
    if (lines)
        history_end(lines);
    if (editor)
        el_end(editor);
    buffer_fini(&prompt.settings);
    buffer_fini(&prompt.pending);
    return rc;
}

#else

int prompt_run(const struct options *options, const char *format, struct budget *budget,
               uint64_t *row_count, struct error *err)
{
    (void)options, (void)format, (void)budget, (void)row_count;
    error_format(err, -EOPNOTSUPP, "this colfs was built without libedit, so it has no prompt");
    error_hint(err, "give the SQL as an argument, or in a pipe or a file");
    return -EOPNOTSUPP;
}

#endif
