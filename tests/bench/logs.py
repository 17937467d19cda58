"""Web logs: skewed keys, NULLs, long text and doubles, and queries of many kinds on them.

Every fourth query is held out. Do not profile those or tune for them: their mean shows whether a
gain holds for queries that nobody looked at.
"""

HITS_ROWS = 3_000_000
USERS_ROWS = 300_000
PAGES_ROWS = 50_000

COLUMNS = {
    "hits": {
        "id": "integer not null",
        "ts": "timestamp not null",
        "user_id": "integer",
        "visit": "bigint not null",
        "ip": "text not null",
        "method": "text not null",
        "path": "text not null",
        "url": "text not null",
        "referrer": "text",
        "agent": "text not null",
        "country": "text",
        "status": "integer not null",
        "bytes": "integer",
        "latency": "double precision",
        "message": "text",
    },
    "users": {
        "user_id": "integer not null",
        "email": "text not null",
        "tier": "text",
        "joined": "date not null",
        "score": "double precision",
    },
    "pages": {"path": "text not null", "section": "text not null", "title": "text"},
}

WORDS = """account basket cache checkout connection database delivery error failed gateway image
    invoice login missing network order payment product refused request retry search server session
    slow socket timeout token upload upstream user worker""".split()  # noqa: SIM905


def _uniform(seed, of="n"):
    return f"(hash({of} * 64 + {seed}) % 1000000007 / 1000000007e0)"


def _skewed(seed, count, of="n"):
    """Below `count`, by Zipf's law."""
    return f"(floor(pow({count} + 1, {_uniform(seed, of)}))::int - 1)"


def _pick(choices, index):
    return f"{list(choices)}[1 + ({index}) % {len(choices)}]"


def _words(seed, count):
    words = (_pick(WORDS, _skewed(seed + k, len(WORDS))) for k in range(count))
    return f"concat_ws(' ', {', '.join(words)})"


def _path(page):
    return f"'/' || {_pick(WORDS, page)} || '/' || {_pick(WORDS, f'{page} // 32')} || '-' || {page}"


def _hits(count, users, pages):
    """A month in time order. A visit's hits lie near each other and share a user and an address."""
    visitor = _skewed(1, users, "v")
    systems = ["Windows NT 10.0; Win64; x64", "X11; Linux x86_64", "iPhone; CPU iPhone OS 17_4"]
    return f"""
        SELECT n + 1 AS id,
            timestamp '2025-03-01' + to_milliseconds(n * 31 * 86400000 // {count}) AS ts,
            if({_uniform(2, "v")} < 0.2, NULL, {visitor} * 7919::bigint % {users}) AS user_id,
            (hash(v) >> 1)::bigint AS visit,
            concat_ws('.', a % 223 + 1, a // 256 % 256, a // 65536 % 256, a // 16777216 % 256)
                AS ip,
            {_pick(["GET", "GET", "POST", "PUT", "HEAD"], _skewed(3, 5))} AS method,
            {_path("page")} AS path,
            'https://shop.example.com' || path || if({_uniform(4)} < 0.5, '',
                '?q=' || {_pick(WORDS, _skewed(5, 32))} || '&ref=' || {_skewed(6, 10**6)}) AS url,
            if({_uniform(7)} < 0.4, NULL, 'https://' || if(site % 3 = 0, 'www.', '')
                || {_pick(WORDS, "site")} || site || '.org/' || {_skewed(8, 1000)}) AS referrer,
            'Mozilla/5.0 (' || {_pick(systems, "browser")} || ') AppleWebKit/537.36 (KHTML) '
                || {_pick(["Chrome", "Safari", "Firefox", "Edge", "SearchBot"], "browser")}
                || '/' || 60 + browser % 70 || '.0.' || browser AS agent,
            if(a % 50 = 0, NULL, chr(65 + land % 26) || chr(65 + land // 26)) AS country,
            if({_uniform(9)} < 0.85, 200,
                {_pick([304, 404, 302, 500, 403, 503], _skewed(10, 6))}) AS status,
            if(status = 304, NULL, 200 + {_skewed(11, 2_000_000)}) AS bytes,
            if({_uniform(12)} < 0.03, NULL, -80 * ln(1 - {_uniform(13)})) AS latency,
            if(status < 400, NULL, {_words(20, 24)} || ' code=' || {_skewed(14, 9999)}) AS message
        FROM (SELECT n, n // 8 + {_skewed(0, 500)} AS v, hash(v // 2, 1) AS a,
                  {_skewed(15, pages)} AS page, {_skewed(16, 5000)} AS site,
                  {_skewed(17, 2000, "v")} AS browser, {_skewed(18, 60, "v")} AS land
              FROM range({count}) t(n))"""


def rows(table, scale):
    """DuckDB's query for a table. Some users and pages have no hits, and some hits have no page."""
    hits, users, pages = (max(1, int(n * scale)) for n in (HITS_ROWS, USERS_ROWS, PAGES_ROWS))
    return {
        "hits": _hits(hits, users, pages),
        "users": f"""
            SELECT n AS user_id,
                {_pick(WORDS, "n")} || '.' || n || '@mail' || {_skewed(1, 300)} || '.com' AS email,
                if(n % 9 = 0, NULL, {_pick(["free", "plus", "team"], _skewed(2, 3))}) AS tier,
                date '2025-03-01' - {_skewed(3, 3000)} AS joined,
                if(n % 7 = 0, NULL, {_uniform(4)}) AS score
            FROM range({users}) t(n)""",
        "pages": f"""
            SELECT {_path("n")} AS path, {_pick(WORDS, "n")} AS section,
                if(n % 11 = 0, NULL, {_words(1, 8)}) AS title
            FROM range({pages * 11 // 10}) t(n) WHERE n % 20 <> 19""",
    }[table]


_USER_LIST = ", ".join(str(n * 7919 % USERS_ROWS) for n in range(100, 2100))
_PATH_LIST = ", ".join(f"'/{WORDS[n % 32]}/{WORDS[n // 32 % 32]}-{n}'" for n in range(50, 550))

QUERIES = {
    # Text
    "like": "select count(*) from hits where url like '%q=checkout%'",
    "ilike": "select status, count(*) from hits where message ilike '%Timeout%RETRY%' group by 1",
    "regexp-filter": "select count(*) from hits where regexp_like(url, 'ref=[0-9]{3}7$')",
    "regexp-long-text": """select count(*) from hits
        where regexp_like(message, '(socket|gateway) (timeout|refused)')""",
    "regexp-host": r"""select regexp_replace(referrer, '^https?://(?:www\.)?([^/]+)/.*$', '\1'),
        count(*), avg(latency) from hits where referrer is not null group by 1""",
    "regexp-global": """select regexp_replace(message, '[0-9]+', 'N', 'g') as pattern, count(*) as n
        from hits where status >= 500 group by 1 order by n desc, pattern limit 20""",
    "length": "select method, avg(length(url)), max(length(message)) from hits group by 1",
    "split-part": "select split_part(ip, '.', 1), count(*), sum(bytes) from hits group by 1",
    "md5": "select min(md5(url)) from hits where status <> 200",
    "concat": "select count(distinct method || ' ' || upper(path)) from hits",
    "case-like": """select case when agent like '%Bot%' then 'bot' when agent like '%iPhone%'
        then 'phone' else 'desktop' end, count(*), avg(bytes) from hits group by 1""",
    "replace": """select max(replace(substring(url, 25), '/', ' ')), sum(strpos(url, '?'))
        from hits""",
    # Grouping
    "few-groups": "select country, count(*), avg(latency), max(bytes) from hits group by 1",
    "skewed-groups": "select user_id, count(*), sum(bytes), avg(latency) from hits group by 1",
    "long-text-groups": """select url, count(*) as n from hits group by 1
        order by n desc, url limit 20""",
    "two-text-groups": """select ip, agent, count(*) as n from hits group by 1, 2
        order by n desc, ip, agent limit 20""",
    "visits": """select avg(n), max(last - first) from (select count(*) as n, min(ts) as first,
        max(ts) as last from hits group by visit) v""",
    "hours": """select date_trunc('hour', ts), count(*), count(*) filter (where status >= 500),
        stddev(latency) from hits group by 1""",
    "distinct-text": "select count(distinct ip), count(distinct referrer) from hits",
    "distinct-by-day": """select ts::date, count(distinct user_id), count(distinct visit)
        from hits group by 1""",
    "distinct-by-text": """select path, count(distinct user_id) as n from hits group by 1
        order by n desc, path limit 50""",
    "string-agg": """select max(length(trail)) from (select string_agg(path, ' ' order by id)
        as trail from hits group by visit) v""",
    "rollup": """select country, method, status, count(*), sum(bytes) from hits
        group by rollup (country, method, status)""",
    "moments": """select agent, corr(latency, bytes), var_pop(latency), min(latency) from hits
        group by 1 having count(*) > 1000""",
    # Percentiles
    "median": "select median(latency) from hits",
    "percentiles": """select country, percentile_cont(0.5) within group (order by latency),
        percentile_cont(0.99) within group (order by latency) from hits group by 1""",
    "percentile-disc": """select status, percentile_disc(0.9) within group (order by bytes)
        from hits group by 1""",
    "median-by-page": "select path, median(latency) from hits group by 1",
    # Sorting
    "deep-page": "select id, url from hits order by latency, id limit 50 offset 1000000",
    "text-sort": "select url, id from hits where method = 'POST' order by url, id",
    "slowest": """select * from hits where latency is not null
        order by latency desc, id limit 100""",
    "deep-text-page": "select ip, id from hits order by ip desc, id limit 100 offset 200000",
    # Windows
    "share": """select count(*) from (select bytes, sum(bytes) over (partition by country) as total
        from hits) h where bytes * 100000::bigint > total""",
    "top-per-group": """select path, id, bytes from (select path, id, bytes, row_number() over
        (partition by path order by bytes desc nulls first, id) as place from hits) h
        where place <= 3""",
    "lag": """select count(*) from (select ts - lag(ts) over (partition by user_id order by id)
        as gap from hits) h where gap > interval '30 minutes'""",
    "latest-per-visit": """select status, count(*) from (select status, rank() over
        (partition by visit order by ts desc) as place from hits) h where place = 1 group by 1""",
    "running-sum": """select max(s), avg(s) from (select sum(bytes) over (order by id) as s
        from hits) h""",
    "moving-average": """select max(a) from (select avg(latency) over (partition by country
        order by id rows between 99 preceding and current row) as a from hits) h""",
    "ntile": """select tile, min(latency), count(*) from (select latency, ntile(10) over
        (order by latency) as tile from hits where latency is not null) h group by 1""",
    "above-average": """select count(*) from (select latency, avg(latency) over (partition by path)
        as usual from hits) h where latency > 5 * usual""",
    # Lists and joins
    "in-numbers": f"select count(*), sum(bytes) from hits where user_id in ({_USER_LIST})",
    "in-texts": f"select count(*), avg(latency) from hits where path in ({_PATH_LIST})",
    "text-join": """select section, count(*), avg(latency) from hits join pages using (path)
        group by 1""",
    "two-joins": """select tier, section, sum(bytes) from hits join users using (user_id)
        join pages using (path) where score > 0.9 group by 1, 2""",
    "full-join": """select count(*), count(h.path), count(title) from hits h
        full join pages p on h.path = p.path""",
    "left-join": """select tier, count(*), avg(score * latency) from hits
        left join users using (user_id) group by 1""",
    "not-exists": """select count(*) from users u where not exists
        (select 1 from hits h where h.user_id = u.user_id and status = 200)""",
    "self-join": """select count(*) from hits a join hits b on a.visit = b.visit and a.id < b.id
        where a.status = 500 and b.method = 'POST'""",
    # Large results
    "errors": "select * from hits where status >= 400",
    "doubles": "select id, latency, latency / 1000 from hits where country = 'AA'",
    "except": """select ip from hits where status = 404
        except select ip from hits where status = 500""",
    "joined-rows": """select ts, email, url from hits join users using (user_id)
        where tier = 'team'""",
}
HELD_OUT = list(QUERIES)[3::4]
