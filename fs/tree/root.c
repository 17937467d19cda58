#include "fs/tree/root.h"

#include "fs/tree/content.h"
#include "fs/tree/ctl.h"
#include "fs/tree/directory.h"
#include "fs/tree/log.h"
#include "fs/tree/query_directory.h"
#include "fs/tree/result.h"
#include "fs/tree/status.h"
#include "fs/tree/tables.h"

static const char readme[] =
    "# colfs\n"
    "\n"
    "This directory is a SQL database, in PostgreSQL's dialect.\n"
    "\n"
    "    cp trips.csv tables/                       # make or replace a table\n"
    "    echo 'select count(*) from trips' > queries/n.sql\n"
    "    cat results/n.csv                          # run the query\n"
    "    echo '7,a' >> tables/trips.csv             # append\n"
    "    echo 'delete from trips where n < 0;' > ctl\n"
    "    rm -r tables/trips                         # mv brings it back from trash/\n"
    "\n"
    "| Path               | Is                                                      |\n"
    "|--------------------|---------------------------------------------------------|\n"
    "| `tables/NAME/`     | `data.csv`, `columns/COL`, `schema.yaml`, `stats.yaml`  |\n"
    "| `queries/NAME.sql` | one SELECT, after optional SET lines                    |\n"
    "| `results/NAME/`    | rows and schema, and `plan`, `profile.yaml`, `error`    |\n"
    "| `trash/`           | dropped and replaced tables                             |\n"
    "| `ctl`              | runs a change, a SET or `CANCEL id` at its `;`          |\n"
    "| `status.yaml`      | settings, memory, and running work with its id          |\n"
    "| `log`              | why something failed, and notes from loading            |\n"
    "\n"
    "Not listed: `NAME.EXT` in `tables/` and `results/`, where EXT is csv, tsv, json,\n"
    "jsonl, md, txt (aligned), parquet, xlsx or svg (a chart); `NAME/stream.csv`,\n"
    "which gives rows as they come and keeps nothing; and `tables/NAME/COL=VALUE/`,\n"
    "the matching rows.\n"
    "A result follows its query and tables. A replace is all or nothing.\n"
    "From outside: `colfs sql`, `load`, `backup` and `unmount`; see `colfs --help`.\n";

static int readme_generate(struct call *call, struct node *node, struct content *content)
{
    (void)call, (void)node;
    buffer_puts(&content->text, readme);
    return 0;
}

static const struct node_kind readme_kind = {
    .mode = S_IFREG | 0444,
    .identity = NODE_CACHED,
    .getattr = content_getattr,
    .open = content_open,
    .generate = readme_generate,
};

static const struct member members[] = {
    { "README.md", &readme_kind },        { "ctl", &ctl_kind },         { "log", &log_kind },
    { "queries", &query_directory_kind }, { "results", &results_kind }, { "tables", &tables_kind },
    { "status.yaml", &status_kind },      { "trash", &trash_kind },     { NULL },
};

const struct node_kind root_kind = {
    .mode = S_IFDIR | 0700,
    .shared_mode = S_IRGRP | S_IXGRP,
    .identity = NODE_CACHED,
    .stat_is_cached = true,
    .members = members,
    .lookup = members_lookup,
    .list = members_list,
    .open = directory_open,
};
