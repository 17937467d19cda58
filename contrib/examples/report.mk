# usage: make -f report.mk DB=/mnt/db
# Loads ./trips.csv when it is newer than its table, and makes stations.md and stations.svg again
# when that table or their query has changed. To make, both are files like any others.

DB ?= db
.DELETE_ON_ERROR:

all: stations.md stations.svg

$(DB)/tables/trips.csv: trips.csv
	cp $< $@

$(DB)/queries/stations.sql:
	echo 'select station, count(*) as trips from trips group by 1 order by 2 desc, 1' > $@

stations.svg: $(DB)/tables/trips.csv $(DB)/queries/stations.sql
	cat $(DB)/results/stations.svg > $@

stations.md: $(DB)/tables/trips.csv $(DB)/queries/stations.sql
	printf '# Trips by station\n\n![](stations.svg)\n\n' | cat - $(DB)/results/stations.md > $@
