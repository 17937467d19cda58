#include "fs/cli/options.h"

#include <getopt.h>
#include <string.h>

const char options_help[] =
    "Usage: colfs [OPTION]... DIR            mount the database in DIR, making it if need be\n"
    "       colfs unmount DIR                unmount it, and wait until it is closed\n"
    "       colfs sql [OPTION]... DIR [SQL]  run SQL, or standard input, mounted or not\n"
    "       colfs load [OPTION]... DIR FILE...  load files, or - for standard input, likewise\n"
    "       colfs backup DIR DEST            write a consistent copy to DEST, likewise\n"
    "       colfs check DIR                  verify every checksum of an unmounted database\n"
    "\n"
    "Mounting:\n"
    "  -f               stay in the foreground\n"
    "  -o OPTIONS       FUSE options, such as ro, or allow_other,gid=GROUP to let a group read\n"
    "  --listen 127.0.0.1:PORT --password-file FILE\n"
    "                   also serve psql, JDBC and other PostgreSQL clients, as user colfs\n"
    "Every command but unmount:\n"
    "  --data PATH      keep the data in PATH instead of DIR/colfs-store\n"
    "  --engine URI     keep the tables on the server at postgresql://HOST/DATABASE\n"
    "  --config FILE    read settings from FILE\n"
    "  --set KEY=VALUE  change one setting\n"
    "sql:\n"
    "  --format EXT     csv, tsv, json, jsonl, md, txt, parquet, xlsx or svg; the default is txt\n"
    "                   on a terminal and csv elsewhere\n"
    "  --exit-status    exit with 0 for rows, 1 for none and 2 for an error\n"
    "load:\n"
    "  --table NAME     instead of the file's name; files after the first are appended\n"
    "  --append         add the rows, all or none, instead of replacing the table\n"
    "  --format EXT     such as tsv or jsonl.gz, instead of the file's ending\n"
    "  --delimiter C    one character, or tab\n"
    "  --header, --no-header\n"
    "  --skip N         leave out the first N lines\n"
    "  --null WORD      read WORD as NULL in any column; may be repeated\n"
    "  --date-order O   dmy, mdy or ymd\n"
    "  --decimal MARK   point or comma\n"
    "  --encoding NAME  as iconv names it\n"
    "  --type COL=TYPE  instead of inferring it; may be repeated\n"
    "  --quotes yes|no  whether quotes enclose fields\n"
    "  --escapes yes|no whether \\t, \\n, \\r and \\\\ are escapes\n"
    "\n"
    "  --help, --version\n"
    "\n"
    "DIR/README.md describes the files of a mounted database.\n";

enum {
    OPERAND = 1,
    DATA = 256,
    ENGINE,
    CONFIG,
    SET,
    FORMAT,
    EXIT_STATUS,
    LISTEN,
    PASSWORD_FILE,
    TABLE,
    APPEND,
    HEADER,
    NO_HEADER,
    OVERRIDE,
    VERSION
};

static const struct option long_options[] = {
    { "data", required_argument, NULL, DATA },
    { "engine", required_argument, NULL, ENGINE },
    { "config", required_argument, NULL, CONFIG },
    { "set", required_argument, NULL, SET },
    { "format", required_argument, NULL, FORMAT },
    { "listen", required_argument, NULL, LISTEN },
    { "password-file", required_argument, NULL, PASSWORD_FILE },
    { "exit-status", no_argument, NULL, EXIT_STATUS },
    { "table", required_argument, NULL, TABLE },
    { "append", no_argument, NULL, APPEND },
    { "header", no_argument, NULL, HEADER },
    { "no-header", no_argument, NULL, NO_HEADER },
    { "delimiter", required_argument, NULL, OVERRIDE },
    { "skip", required_argument, NULL, OVERRIDE },
    { "null", required_argument, NULL, OVERRIDE },
    { "date-order", required_argument, NULL, OVERRIDE },
    { "decimal", required_argument, NULL, OVERRIDE },
    { "encoding", required_argument, NULL, OVERRIDE },
    { "type", required_argument, NULL, OVERRIDE },
    { "quotes", required_argument, NULL, OVERRIDE },
    { "escapes", required_argument, NULL, OVERRIDE },
    { "help", no_argument, NULL, 'h' },
    { "version", no_argument, NULL, VERSION },
    { NULL },
};

struct parser {
    struct options *options;
    struct arena *arena;
    size_t operand_count;
    int long_index; /* of the last option */
};

static void take_first_operand(struct options *options, const char *word)
{
    if (strcmp(word, "unmount") == 0)
        options->command = COMMAND_UNMOUNT;
    else if (strcmp(word, "sql") == 0)
        options->command = COMMAND_SQL;
    else if (strcmp(word, "load") == 0)
        options->command = COMMAND_LOAD;
    else if (strcmp(word, "backup") == 0)
        options->command = COMMAND_BACKUP;
    else if (strcmp(word, "check") == 0)
        options->command = COMMAND_CHECK;
    else
        options->directory = word;
}

static int take_operand(struct parser *parser, const char *word, struct error *err)
{
    struct options *options = parser->options;

    if (parser->operand_count++ == 0)
        take_first_operand(options, word);
    else if (!options->directory)
        options->directory = word;
    else if (options->command == COMMAND_BACKUP && !options->destination)
        options->destination = word;
    else if (options->command == COMMAND_SQL && !options->sql)
        options->sql = word;
    else if (options->command == COMMAND_LOAD)
        return ARENA_PUSH(parser->arena, options->files, options->file_count, word)
                   ? 0
                   : error_memory(err);
    else if (options->command == COMMAND_MOUNT)
        return error_set(err, -EINVAL, "unexpected argument \"%s\", as \"%s\" is not a command",
                         word, options->directory);
    else
        return error_set(err, -EINVAL, "unexpected argument \"%s\"", word);
    return 0;
}

static int add_override(struct parser *parser, const char *key, const char *value,
                        struct error *err)
{
    struct options *options = parser->options;
    const char *override = arena_printf(parser->arena, "%s=%s", key, value);

    return override &&
                   ARENA_PUSH(parser->arena, options->overrides, options->override_count, override)
               ? 0
               : error_memory(err);
}

static int take_option(struct parser *parser, int option, const char *word, struct error *err)
{
    struct options *options = parser->options;

    switch (option) {
    case OPERAND:
        return take_operand(parser, optarg, err);
    case 'f':
        options->foreground = true;
        return 0;
    case 'o':
        options->mount_options = arena_printf(parser->arena, "%s%s%s", options->mount_options,
                                              *options->mount_options ? "," : "", optarg);
        return options->mount_options ? 0 : error_memory(err);
    case DATA:
        options->data = optarg;
        return 0;
    case ENGINE:
        /* It may hold a password, which ps would show. */
        options->engine = arena_strdup(parser->arena, optarg);
        memset(optarg, 'x', strlen(optarg));
        return options->engine ? 0 : error_memory(err);
    case CONFIG:
        options->config = optarg;
        return 0;
    case SET:
        return ARENA_PUSH(parser->arena, options->assignments, options->assignment_count, optarg)
                   ? 0
                   : error_memory(err);
    case FORMAT:
        options->format = optarg;
        return 0;
    case LISTEN:
        options->listen = optarg;
        return 0;
    case PASSWORD_FILE:
        options->password_file = optarg;
        return 0;
    case EXIT_STATUS:
        options->exit_status = true;
        return 0;
    case TABLE:
        options->table = optarg;
        return 0;
    case APPEND:
        options->append = true;
        return 0;
    case HEADER:
    case NO_HEADER:
        return add_override(parser, "header", option == HEADER ? "yes" : "no", err);
    case OVERRIDE:
        return add_override(parser, long_options[parser->long_index].name, optarg, err);
    case ':':
        return error_set(err, -EINVAL, "the option \"%s\" needs a value", word);
    default:
        return error_set(err, -EINVAL, "unknown option \"%.*s\"", (int)strcspn(word, "="), word);
    }
}

/* colfs sql 'select 1' would make a database of that name. */
static bool is_query_for_directory(const struct options *options)
{
    return options->command == COMMAND_SQL && !options->sql &&
           strncasecmp(options->directory, "select ", strlen("select ")) == 0;
}

static int check_options(const struct options *options, struct error *err)
{
    if (!options->directory || !*options->directory || is_query_for_directory(options))
        return error_set(err, -EINVAL, "no directory was given");
    if (options->command != COMMAND_MOUNT && (options->foreground || *options->mount_options))
        return error_set(err, -EINVAL, "-f and -o are only for mounting");
    if (!options->listen != !options->password_file)
        return error_set(err, -EINVAL, "--listen and --password-file need each other");
    if (options->command != COMMAND_MOUNT && options->listen)
        return error_set(err, -EINVAL, "--listen is only for mounting");
    if (options->command != COMMAND_LOAD &&
        (options->table || options->append || options->override_count))
        return error_set(err, -EINVAL, "--table, --append and the like are only for colfs load");
    if (options->command == COMMAND_BACKUP && (!options->destination || !*options->destination))
        return error_set(err, -EINVAL, "no destination was given");
    if (options->engine &&
        (options->command == COMMAND_BACKUP || options->command == COMMAND_CHECK))
        return error_set(err, -EINVAL,
                         "a server's tables are backed up and checked by its own tools");
    if (options->command == COMMAND_LOAD && !options->file_count)
        return error_set(err, -EINVAL, "no file was given");
    if (options->command != COMMAND_SQL &&
        ((options->format && options->command != COMMAND_LOAD) || options->exit_status))
        return error_set(err, -EINVAL, "--format and --exit-status are only for colfs sql");
    if (options->command == COMMAND_UNMOUNT &&
        (options->data || options->engine || options->config || options->assignment_count))
        return error_set(err, -EINVAL, "colfs unmount takes no options");
    return 0;
}

/* SQL may begin with a comment, which getopt would take for an option. */
static bool is_commented_sql(const struct options *options, const char *word)
{
    return options->command == COMMAND_SQL && options->directory && strncmp(word, "--", 2) == 0 &&
           strchr(word, '\n');
}

static int parse(struct parser *parser, int argc, char **argv, struct error *err)
{
    while (optind < argc) {
        const char *word = argv[optind];
        if (is_commented_sql(parser->options, word)) {
            TRY(take_operand(parser, argv[optind++], err));
            continue;
        }
        int option = getopt_long(argc, argv, "-:fo:h", long_options, &parser->long_index);
        if (option == -1)
            break;
        if (option == OPERAND && !parser->operand_count && strcmp(word, "help") == 0)
            option = 'h';
        if (option == 'h' || option == VERSION) {
            parser->options->command = option == 'h' ? COMMAND_HELP : COMMAND_VERSION;
            return 0;
        }
        TRY(take_option(parser, option, word, err));
    }
    while (optind < argc)
        TRY(take_operand(parser, argv[optind++], err));
    return check_options(parser->options, err);
}

int options_parse(int argc, char **argv, struct arena *arena, struct options *out,
                  struct error *err)
{
    struct parser parser = { out, arena };

    *out = (struct options){ .mount_options = "" };
    int rc = parse(&parser, argc, argv, err);
    if (rc)
        error_hint(err, "see colfs --help");
    return rc;
}
