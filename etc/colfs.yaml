# Settings for colfs. Each line shows the default, or an example where the text gives the default.
# A user's own ~/.config/colfs/colfs.yaml is read instead of this file, if it exists. --set KEY=VALUE
# and SET override both.

# Limits

# How many threads work at once. The default is the number of usable cores.
#threads: 4

# The memory for the cache, queries, loads and results together; at least 16MB. Work that needs
# more spills to the store's disk. The default is half of RAM or of the cgroup's limit.
#memory_limit: 4GB

# Whether work spills: auto (when memory is short), on (wherever it can, for tests) or off (it fails
# instead).
#spill: auto

# How many rows one query may scan. Rows that an index or metadata answers for are free. By default
# there is no limit.
#scan_quota: 1000000000

# How long one statement may run. By default there is no limit.
#statement_timeout: 30s

# How long a dropped or replaced table stays in the trash: 0, or a number of s, min, h or d.
#trash_retention: 7d

# Plans. These change how long a query takes, and never its answer. auto uses a method where it
# costs less, on wherever it is valid, and off nowhere.

# Whether a scan reads the filter's columns first, and the others only for the rows that pass.
#implied_index: auto

# Whether a join's keys filter the scan of its other side, before other columns are decoded.
#early_join_filter: auto

# What such a filter is: auto (an exact bitmap for dense keys, else a Bloom filter) or bloom.
#join_filter_kind: auto

# Whether scans use the indexes that CREATE INDEX made.
#multi_index: auto

# Whether stored bounds and counts skip blocks and answer aggregates: on or off.
#pushdown: on

# Whether queries are rewritten and their joins reordered: on, or off to run them as written.
#optimizer: on

# The instruction set: auto (the widest that this CPU has), avx512, avx2 or portable.
#simd: auto
