# Settings for colfs. Each line shows a default, or an example where the default depends on the
# machine. A user's own ~/.config/colfs/colfs.yaml is read instead of this file, if it exists.

# Whether a scan reads the filter's columns first, and the others only for the rows that pass:
# auto (where that costs less), on (wherever it is valid) or off.
#implied_index: auto

# Whether blocks are skipped by their least and greatest values: on or off.
#pushdown: on

# The instruction set: auto (the widest that this CPU has), avx512, avx2 or portable.
#simd: auto

# How many threads work at once. The default is the number of usable cores.
#threads: 4

# The memory for the cache, queries, loads and results together; at least 16MB. The default is
# half of RAM or of the cgroup's limit.
#memory_limit: 4GB

# Whether a query's work goes to temporary files: auto (when memory is short), on (wherever it can,
# for tests) or off (the query fails instead).
#spill: auto

# How long a dropped or replaced table stays in the trash: 0, or a number of s, min, h or d.
#trash_retention: 7d
