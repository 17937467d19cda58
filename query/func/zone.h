/* zone.h: time zones, from the system's TZif files (RFC 8536).
 *
 * The C library's zone is one setting for the whole process, so the files are read here. A zone
 * never changes once loaded. Times are in seconds since 1970, and offsets are east of UTC.
 */
#pragma once

#include "query/func/call.h"

/* A year is two slots, so a slot seldom holds more than one change. */
enum { ZONE_SLOT_SHIFT = 24 };

struct zone {
    /* offsets[i] holds before changes[i]; the last change is INT64_MAX. */
    const int64_t *changes;
    const int32_t *offsets;
    int64_t first, last; /* between these, `slots` gives the first change to look at */
    const uint32_t *slots;
    bool cycles; /* after `last`, the 400 years before it repeat */
};

/* The zone that PostgreSQL means by `name`. It lasts until the call asks for another, and its file
 * is read once for each call and thread. */
int call_zone(const struct call *call, struct text name, const struct zone **out) MUST_CHECK;

int32_t zone_offset(const struct zone *zone, int64_t utc);

/* For a time on the local clock. One that is skipped takes the offset from before the change, and
 * one that comes twice the offset from after it. */
int32_t zone_local_offset(const struct zone *zone, int64_t local);
