#include "fs/cli/options.h"

#include <getopt.h>
#include <string.h>

const char options_help[] =
    "Usage: colfs [OPTION]... DIR            mount the database in DIR, making it if need be\n"
    "       colfs unmount DIR                unmount it, and wait until it is closed\n"
    "       colfs sql [OPTION]... DIR [SQL]  run SQL, or standard input, mounted or not\n"
    "\n"
    "Mounting:\n"
    "  -f               stay in the foreground\n"
    "  -o OPTIONS       FUSE options, such as ro\n"
    "Mounting and sql:\n"
    "  --data PATH      keep the data in PATH instead of DIR/colfs-store\n"
    "  --config FILE    read settings from FILE\n"
    "  --set KEY=VALUE  change one setting\n"
    "sql:\n"
    "  --format EXT     csv, tsv, json, jsonl, md, txt, parquet or xlsx; the default is txt on a\n"
    "                   terminal and csv elsewhere\n"
    "  --exit-status    exit with 0 for rows, 1 for none and 2 for an error\n"
    "\n"
    "  --help, --version\n"
    "\n"
    "DIR/README.md describes the files of a mounted database.\n";

enum { OPERAND = 1, DATA = 256, CONFIG, SET, FORMAT, EXIT_STATUS, VERSION };

static const struct option long_options[] = {
    { "data", required_argument, NULL, DATA },
    { "config", required_argument, NULL, CONFIG },
    { "set", required_argument, NULL, SET },
    { "format", required_argument, NULL, FORMAT },
    { "exit-status", no_argument, NULL, EXIT_STATUS },
    { "help", no_argument, NULL, 'h' },
    { "version", no_argument, NULL, VERSION },
    { NULL },
};

struct parser {
    struct options *options;
    struct arena *arena;
    size_t operand_count;
};

static int take_first_operand(struct options *options, const char *word, struct error *err)
{
    if (!strcmp(word, "load") || !strcmp(word, "backup") || !strcmp(word, "check"))
        return error_set(err, -EOPNOTSUPP, "the command \"%s\" is not supported", word);
    if (strcmp(word, "unmount") == 0)
        options->command = COMMAND_UNMOUNT;
    else if (strcmp(word, "sql") == 0)
        options->command = COMMAND_SQL;
    else
        options->directory = word;
    return 0;
}

static int take_operand(struct parser *parser, const char *word, struct error *err)
{
    struct options *options = parser->options;

    if (parser->operand_count++ == 0)
        return take_first_operand(options, word, err);
    if (!options->directory)
        options->directory = word;
    else if (options->command == COMMAND_SQL && !options->sql)
        options->sql = word;
    else
        return error_set(err, -EINVAL, "unexpected argument \"%s\"", word);
    return 0;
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
    case EXIT_STATUS:
        options->exit_status = true;
        return 0;
    case ':':
        return error_set(err, -EINVAL, "the option \"%s\" needs a value", word);
    default:
        return error_set(err, -EINVAL, "unknown option \"%s\"", word);
    }
}

static int check_options(const struct options *options, struct error *err)
{
    if (!options->directory || !*options->directory)
        return error_set(err, -EINVAL, "no directory was given");
    if (options->command != COMMAND_MOUNT && (options->foreground || *options->mount_options))
        return error_set(err, -EINVAL, "-f and -o are only for mounting");
    if (options->command != COMMAND_SQL && (options->format || options->exit_status))
        return error_set(err, -EINVAL, "--format and --exit-status are only for colfs sql");
    if (options->command == COMMAND_UNMOUNT &&
        (options->data || options->config || options->assignment_count))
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
        int option = getopt_long(argc, argv, "-:fo:h", long_options, NULL);
        if (option == -1)
            break;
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
