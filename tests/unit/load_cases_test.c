/* Small files, each with the table, the notes or the error that it must give. */
#include "tests/unit/load_support.h"

#define SAME NULL /* the table's CSV is the file */
#define MARK "\xef\xbb\xbf"

struct good_file {
    const char *file, *types, *csv, *notes;
    const char *name, *options[4]; /* a file without a name is CSV */
};

#define SEMICOLON "the separator is \";\"\n"
#define MARKS                                                                                      \
    "its marks could set off decimals or thousands; load it with --decimal point or comma\n"
#define ORDER                                                                                      \
    "its dates could have the day or the month first; load it with --date-order dmy or mdy\n"
#define COMMA(name)                                                                                \
    "column \"" name "\": read a comma as the decimal mark, and others as thousands separators\n"
#define POINT(name)                                                                                \
    "column \"" name                                                                               \
    "\": read the marks between digits as thousands separators, and a point as the decimal mark\n"
#define DATES(name, how) "column \"" name "\": read dates or times that are not ISO 8601" how "\n"
#define AB "bigint|text", "a,b\n1,x\n2,y\n"

static const struct good_file good_files[] = {
    /* Mistakes that other tools have made. */
    { "town,zip\nAmherst,01002\nAustin,73301\n", "text|text", SAME, "" },
    { "sim\n89441000300000000011\n89441000300000000012\n", "numeric(38,0)", SAME, "" },
    { "note\nfine\nlate;paid\n", "text", SAME, "" },
    { MARK "sku,n\r\nk9,4\r\n", "text|bigint", "sku,n\nk9,4\n", "" },
    { "kg\n9\n80\n700\n", "bigint", SAME, "" },

    /* Numbers. */
    { "n\n9223372036854775807\n-9223372036854775808\n", "bigint", SAME, "" },
    { "n\n9223372036854775808\n", "numeric(38,0)", SAME, "" },
    { "n\n1\n100000000000000000000000000000000000001\n", "text", SAME,
      "column \"n\" is text: no number type holds all its digits\n" },
    { "n\n1\n.097\n-2.5\n5.\n-0\n", "numeric(18,3)", "n\n1.000\n0.097\n-2.500\n5.000\n0.000\n",
      "" },
    { "n\n12345678901234.1234\n", "numeric(18,4)", SAME, "" },
    { "n\n123456789012345\n0.1234\n", "numeric(38,4)", "n\n123456789012345.0000\n0.1234\n", "" },
    { "n\n0.12345\n2\n", "double precision", SAME, "" },
    { "n\n1e3\n-2.5E-1\n", "double precision", "n\n1000\n-0.25\n", "" },
    { "n\n48.053808600000004\n0.30000000000000004\n", "double precision",
      "n\n48.0538086\n0.30000000000000004\n", "" },
    { "n\n0.12345678901234567\n", "double precision", "n\n0.12345678901234566\n",
      "column \"n\": double precision rounds the last digit of some values\n" },
    { "n\n0.123456789012345678\n", "numeric(18,18)", SAME, "" },
    { "n\n1.23456789012345678\n1e2\n", "numeric(38,17)",
      "n\n1.23456789012345678\n100.00000000000000000\n", "" },
    { "n\n9007199254740993\n0.00001\n", "numeric(38,5)", "n\n9007199254740993.00000\n0.00001\n",
      "" },
    { "n\n1e400\n", "text", SAME, "column \"n\" is text: no number type holds all its digits\n" },
    { "n\n+5\n\"6\"\n", "bigint", "n\n5\n6\n",
      "column \"n\": read a leading + as a number's sign, first on line 2\n" },
    { "n\n1.50\n+5\nNA\n1e3\n-0\n007\n", "text", SAME,
      "column \"n\" is text: it is numbers but for 1 cell, first on line 7\n"
      "column \"n\": kept NA or a like word as text, first on line 4; --null makes it NULL\n" },
    { "p\tq\n2,75\t15.000\n1.234,5\t12\n", "numeric(18,2)|text", "p,q\n2.75,15.000\n1234.50,12\n",
      COMMA("p") "column \"q\" is text: " MARKS, "t.tsv" },
    { "p\tq\tr\n2,75\t15.000\t1.044\n1\t12\t2.5\n",
      "real|real|real",
      "p,q,r\n2.75,15000,1.044\n1,12,2.5\n",
      COMMA("p") COMMA("q"),
      "t.tsv",
      { "type=p=real", "type=q=real", "type=r=real" } },
    { "a;b;c\n1.044;1.044;1.044\n264;0.125;2.5\n", "text|numeric(18,3)|numeric(18,3)",
      "a,b,c\n1.044,1.044,1.044\n264,0.125,2.500\n",
      "the separator is \";\"\n"
      "column \"a\" is text: " MARKS },

    /* Dates, times and truth. */
    { "d,t\n2024-02-29,9:30\n0001-01-01,23:59:59.5\n", "date|time",
      "d,t\n2024-02-29,09:30:00\n0001-01-01,23:59:59.5\n", "" },
    { "d\n2024-01-01\n2024-01-02T03:04\n", "timestamp",
      "d\n2024-01-01 00:00:00\n2024-01-02 03:04:00\n", "" },
    { "d\n2024-01-01T00:30:00+01:00\n2024-01-01 12:00:00Z\n", "timestamptz",
      "d\n2023-12-31 23:30:00+00\n2024-01-01 12:00:00+00\n", "" },
    { "d\n2024-01-01 10:00:00\n2024-01-01 10:00:00Z\n", "text", SAME, "" },
    { "a,b,c\n2023-02-29,03/04/2025,2024-01-01 10:00:00.1234567\n", "text|text|text", SAME,
      "column \"b\" is text: " ORDER },
    { "b,c\nTRUE,yes\nfalse,NO\n", "boolean|text", "b,c\ntrue,yes\nfalse,NO\n", "" },
    { "b\nTrue\nNA\n", "text", SAME,
      "column \"b\": kept NA or a like word as text, first on line 3; --null makes it NULL\n" },

    /* NULL. */
    { "n,d\n1,2024-01-01\nna,N/A\nNull,\\N\n#n/a,\n", "bigint|date", "n,d\n1,2024-01-01\n,\n,\n,\n",
      "column \"n\": read NA or a like word as NULL, first on line 3\n"
      "column \"d\": read NA or a like word as NULL, first on line 3\n" },
    { "a,b,c\nx,,\ny,\"\",\n", "text|text|text", SAME, "" },
    { "a,b\n1,x\n\"\",y\n", "bigint|text", "a,b\n1,x\n,y\n",
      "column \"a\": read \"\" as NULL, first on line 3\n" },
    { "n\n1\n\n2\n\n\n", "bigint", "n\n1\n\n2\n", "skipped blank lines at the end\n" },

    /* Quotes. */
    { "a,b\n\"x,\"\"y\"\"\",\"l1\r\nl2\"\n", "text|text", SAME, "" },
    { "a,b\n5\" nail,6\" bolt\n", "text|text", "a,b\n\"5\"\" nail\",\"6\"\" bolt\"\n",
      "kept quotes inside unquoted fields as text, first on line 2\n" },
    { "a, b\n1, \"x,y\" \n", "bigint|text", "a,b\n1,\"x,y\"\n",
      "trimmed spaces around fields, first on line 2\n" },

    /* Dialects, and lines that are no data. */
    { "a,b\r1,x\r2,y", AB, "" },
    { "a;b\n1;x\n2;y\n", AB, "the separator is \";\"\n" },
    { "a\tb\n1\tx\n2\ty\n", AB, "the separator is a tab\n" },
    { "\"a\"|\"b\"\n1|x\n2|y\n", AB, "the separator is \"|\"\n" },
    { "sep=:\r\na:b\n1:x\n2:y\n", AB,
      "line 1: skipped the line that names the separator\nthe separator is \":\"\n" },
    { "a;b\n1,5;2,5\n", "numeric(18,1)|numeric(18,1)", "a,b\n1.5,2.5\n",
      SEMICOLON COMMA("a") COMMA("b") },
    { "\na,b\n1,x\n\n,\n \n2,y\n", AB,
      "skipped what is empty before line 2\nline 4 and 1 more: skipped a blank line\n"
      "line 5: skipped a row of bare separators\n" },
    { "a,b,\n1,x,\n2,y,\n", AB, "ignored 1 trailing separator\n" },
    { "a,b\n1,x,\n2,y,\n", AB, "ignored a trailing separator\n" },
    { "a,b,\n1,x\n2,y\n", AB, "ignored a trailing separator\n" },
    { " a , b\n 1 ,x\n2,  y \r\n", AB, "trimmed spaces around fields, first on line 2\n" },
    { "a,b\n1,x\n" MARK "a,b\r\n2,y\n", AB, "line 3: skipped a repeat of the header\n" },
    { "word\nan\nword\n", "text", SAME, "line 3: kept a row that is the same as the header\n" },
    { "Report\na,b\n1,x\n2,y\n", AB, "skipped the title before line 2\n" },
    { "Report,\n,\na,b\n1,x\n2,y\n", AB, "skipped the title before line 3\n" },
    { "Sales, 2024\n\na;b\n1;x\n2;y\n", AB,
      "the separator is \";\"\nskipped the title before line 3\n" },
    { "tags\na|b|c\nd|e|f\n", "text", SAME, "" },
    { "k,n\nx,1\nTotal,1\n", "text|bigint", SAME,
      "line 3: kept the last row, which looks like a total\n" },

    /* Names. */
    { "1,x\n2,y\n", "bigint|text", "c1,c2\n1,x\n2,y\n",
      "line 1 looks like data, so the columns are c1, c2, ...\n" },
    { "2019,x\n2020,y\n", "bigint|text", "c1,c2\n2019,x\n2020,y\n",
      "line 1 looks like data, so the columns are c1, c2, ...\n" },
    { "land,2019,2020\nx,5,6\n", "text|bigint|bigint", SAME,
      "line 1 is taken for the header, though it has numbers or dates\n" },
    { "a,,a,a_2,c2\nv,w,x,y,z\n", "text|text|text|text|text", "a,c2_2,a_3,a_2,c2\nv,w,x,y,z\n",
      "named 1 column with no name by position\n"
      "numbered 2 repeated column names, first \"c2_2\"\n" },
    { "a,\n1,\n2,x\n", "bigint|text", "a,c2\n1,\n2,x\n",
      "named the last columns by position, as they have no name\n" },
    { "a,b", "text|text", "a,b\n", "" },
    { "7,x\n", "bigint|text", "c1,c2\n7,x\n",
      "line 1 looks like data, so the columns are c1, c2, ...\n" },

    /* Other spellings. */
    { "n\n\"1,000\"\n\"2,5\"\nNA\n", "numeric(18,3)", "n\n1.000\n2.500\n\n",
      COMMA("n") "column \"n\": read NA or a like word as NULL, first on line 4\n" },
    { "n\n\"1,234\"\n\"-1,234,567.5\"\n\"12,34,567\"\n1.044\n", "numeric(18,3)",
      "n\n1234.000\n-1234567.500\n1234567.000\n1.044\n", POINT("n") },
    { "n;m\n1.044;1'000\n1.234,5;2\u00a0000\n", "numeric(18,1)|bigint",
      "n,m\n1044.0,1000\n1234.5,2000\n", SEMICOLON COMMA("n") POINT("m") },
    { "n\n\"1,234\"\n567\n", "text", SAME, "column \"n\" is text: " MARKS },
    { "n;m\n1,5;1\n2,5;2\n3.5.;3\n", "text|bigint", "n,m\n\"1,5\",1\n\"2,5\",2\n3.5.,3\n",
      SEMICOLON "column \"n\" is text: it is numbers but for 1 cell, first on line 4\n" },
    { "ip,version,tel,zip\n192.168.100.200,1.13.10,+48 600 700 800,012 345\n",
      "text|text|text|text", SAME, "" },
    { "a,b\n03/04/2025,1/21/69\n25/12/2025 9:05 PM,2/3/68\n", "timestamp|date",
      "a,b\n2025-04-03 00:00:00,1969-01-21\n2025-12-25 21:05:00,2068-02-03\n",
      DATES("a", ", with the day first")
          DATES("b", ", with the month first; years 69 to 99 are 19xx, and others 20xx") },
    { "d,t\n9 Mar 2024,12:00 AM\n\"March 9th, 2024\",12:30 pm\n2024/3/9,1:02:03 "
      "PM\n2024-03-09,14:00\n",
      "date|time",
      "d,t\n2024-03-09,00:00:00\n2024-03-09,12:30:00\n2024-03-09,13:02:03\n2024-03-09,14:00:00\n",
      DATES("d", "") DATES("t", "") },
    { "d\n13/01/2025\n01/13/2025\n", "text", SAME, "" },
    { "d\n2024-01-01 23:59:59\n2024-01-01 00:00:00\n2024-01-01 24:00:00\n", "timestamp",
      "d\n2024-01-01 23:59:59\n2024-01-01 00:00:00\n2024-01-02 00:00:00\n", "" },

    /* TSV. */
    { "a\\tb\nx\\ty\\\\n\n\"q\" z\\n\n", "text", "a\tb\nx\ty\\n\n\"\"\"q\"\" z\n\"\n",
      "kept quotes as text, as the file does not seem to quote fields\ncolumn \"a\tb\": read \\t, "
      "\\n, \\r and \\\\ as escapes, first on line 2; --escapes no keeps them\n",
      "t.tsv" },
    { "a\tb\nx\\ty\t1\nx\tc\\d\n", "text|text", "a,b\nx\\ty,1\nx,c\\d\n",
      "column \"a\": kept backslashes as text, first on line 2, as others in the file are no "
      "escapes\n",
      "t.tsv" },
    { "path\nC:\\temp\\new\n", "text", SAME, "", "t.tsv" },
    { "a\tb\n1\t\"x\ty\"\n", "bigint|text", "a,b\n1,x\ty\n",
      "took off the quotes around fields, first on line 2; --quotes no keeps them\n", "t.tsv" },
    { "name\nSmith, John\n", "text", "name\n\"Smith, John\"\n", "", "t.tsv" },

    /* Overrides. */
    { "x\n\"\na:b\n1:x\n2:y\n",
      AB,
      "skipped 2 lines, as asked\n",
      NULL,
      { "skip=2", "delimiter=:" } },
    { "1,2\n3,4\n", "bigint|bigint", SAME, "", NULL, { "header=yes" } },
    { "a\nb\n", "text", "c1\na\nb\n", "", NULL, { "header=no" } },
    { "a,b\n-,NA\n1,x\n", "bigint|text", "a,b\n,\n1,x\n", "", NULL, { "null=-", "null=NA" } },
    { "d,n\n03/04/2025,1.044\n",
      "date|bigint",
      "d,n\n2025-03-04,1044\n",
      DATES("d", "") COMMA("n"),
      NULL,
      { "date-order=mdy", "decimal=comma" } },
    { "a,b\n007,1e5\n", "integer|text", "a,b\n7,1e5\n", "", NULL, { "type=A=int", "type=b=text" } },
    { "a\ncaf\xe9\n", "text", "a\ncafé\n", "read as latin1\n", NULL, { "encoding=latin1" } },
    { "a\nx\xe0", "text", "a\nxא\n", "read as cp1255\n", NULL, { "encoding=cp1255" } },

    /* JSON. */
    { "{\"a\":1,\"b\":\"x\"}\r\n\n{\"b\":\"y\", \"a\" : 2}", AB, "", "t.jsonl" },
    { "{\"v\":[\r1,\r2]}", "text", "v\n\"[1,2]\"\n", "", "t.json" },
    { MARK " [\n{\"a\":1,\"b\":\"x\"},\n{\n\"a\":2,\n\"b\":\"y\"}\n] []", AB, "", "t.json" },
    { "{\"n\":89441000300000000011}\n{}\n{\"m\":2.50,\"n\":null}\n", "numeric(38,0)|numeric(18,2)",
      "n,m\n89441000300000000011,\n,\n,2.50\n", "", "t.jsonl" },
    { "{\"s\":\"12\",\"d\":\"2024-03-09\",\"b\":true,\"e\":\"\",\"\":\"NA\"}",
      "text|date|boolean|text|text", "s,d,b,e,c5\n12,2024-03-09,true,\"\",NA\n", "", "t.json" },
    { "{\"v\":[1,\n {\"k }\": 2}]}{\"v\":\"\\u00e9\\ud83d\\ude00\\\"}\\\\\"}", "text",
      "v\n\"[1,{\"\"k }\"\":2}]\"\n\"é😀\"\"}\\\"\n", "", "t.json" },
    { "{\"n\":1}\n{\"n\":2}\n{\"n\":\"3\"}\n", "text", "n\n1\n2\n3\n",
      "column \"n\" is text: it is numbers but for 1 cell, first on line 3\n", "t.ndjson" },
};

struct bad_file {
    const char *file, *error;
    const char *name, *options[3];
};

static const struct bad_file bad_files[] = {
    { "", "the file is empty" },
    { MARK "\n\n", "the file is empty" },
    { "id,city\n1,Oslo\n2,Rome\n3,Paris,TX\n", "line 4: 3 fields, but 2 are expected" },
    { "a,b\n\"x\r\ny\",1\r2\n", "line 4: 1 field, but 2 are expected" },
    { "a,b\n1,2,3\n4,5,6\n", "line 2: 3 fields, but 2 are expected" },
    { "a,b,c\nx,y,z\nx,Paris,TX,\n", "line 3: 4 fields, but 3 are expected" },
    { "a,b\n1,x,\n2,y,z\n", "line 3: field 3 has a value but no column" },
    { "name\nSmith, John\nDoe, Jane\n", "line 2: 2 fields, but 1 is expected" },
    { "a,b\n1,2\n\nx,y,z\n1,2,3\n", "line 4: 3 fields, but 2 are expected" },
    { "a,b\n1,\"x\n2,y\n", "line 2: a quote is not closed" },
    { "\"a,b\n", "line 1: a quote is not closed" },
    { "a,b\n1,\"x\"y\n", "line 2: stray quote: text follows a closing quote" },
    { "a,b\n1,\"x\n2,\"y\"\n", "line 2: a quote is not closed, or line 3 has a stray quote" },
    { "a,b\n1,\"x\ncaf\xe9\"\n", "line 3: not valid UTF-8" },
    { "\xe9,b\n1,2\n", "line 1: not valid UTF-8" },
    { "a\n\xc0\x80\n", "line 2: not valid UTF-8" },
    { "a\n\xed\xa0\x80\n", "line 2: not valid UTF-8" },
    { "a\n\xe2\x82", "line 2: not valid UTF-8" },
    { "\xff\xfex", "line 1: the file is in UTF-16, not UTF-8" },
    { "\x1f\x8b\x08", "the file is compressed" },
    { "a,b\n1,2\n", "damaged, or not zstd", "t.csv.zst" },
    { "a\n\xe9\n", "line 2: not valid ascii", NULL, { "encoding=ascii" } },
    { "a\nx\n", "line 2, column \"a\": ", NULL, { "type=a=date" } },
    { "a\n1\n", "--type names no column of the file: \"b\"", NULL, { "type=b=date" } },
    { " \n", "the file is empty", "t.json" },
    { "[{}]", "no object has a key", "t.json" },
    { "[{\"a\":1},\n{\"a\":2}", "line 2: the array is not closed", "t.json" },
    { "[{\"a\":1},]", "line 1: bad JSON: a comma stands before ]", "t.json" },
    { "{\"a\":1,}", "line 1: bad JSON: a comma stands before }", "t.json" },
    { "// note\n{}", "line 1: bad JSON: comments are not allowed", "t.json" },
    { "{\"a\":-Infinity}", "line 1: bad JSON: NaN and Infinity are not", "t.json" },
    { "[{\"a\":1}{\"a\":2}]", "line 1: bad JSON: expected a comma or ]", "t.json" },
    { "[1,2]", "line 1: bad JSON: expected an object", "t.json" },
    { "{\"a\":1}\n{\"a\":", "line 2: the object is not closed", "t.jsonl" },
    { "{\"a\":1,\n{\"a\":2}\n", "line 2: bad JSON in the object from line 1: expected a key",
      "t.jsonl" },
    { "{\"a\":1,\"a\":2}", "line 1: an object has the key \"a\" twice", "t.jsonl" },
    { "{\"a\":01}", "line 1: bad JSON: a number has a leading zero", "t.jsonl" },
    { "{\"a\":NaN}", "line 1: bad JSON: NaN and Infinity are not", "t.jsonl" },
    { "{\"a\":\"\\ud800\"}", "line 1: bad JSON: a string has \\u0000 or half", "t.jsonl" },
    { "{\"a\":1}\n{\"a\":\"caf\xe9\"}\n", "line 2: not valid UTF-8", "t.jsonl" },
};

static const struct column declared_columns[] = {
    { "Id", { TYPE_SMALLINT }, .not_null = true },
    { "name", { TYPE_TEXT, .length = 3 } },
    { "price", { TYPE_NUMERIC, 5, 2 } },
};

#define DECLARED "smallint|varchar(3)|numeric(5,2)"

static const struct good_file good_declared_files[] = {
    { "PRICE;id;Name\n1.5;007; é \n NA ; 2 ;NA\n", DECLARED,
      "Id,name,price\n7,\" é \",1.50\n2,NA,\n",
      "the separator is \";\"\ntrimmed spaces around fields, first on line 3\n"
      "column \"price\": read NA or a like word as NULL, first on line 3\n" },
    { "Prices\nid,name\n1,\"\"\n\nid,name\n", DECLARED, "Id,name,price\n1,\"\",\n",
      "column \"price\" is not in the file, so it is NULL\nskipped the title before line 2\n"
      "line 4: skipped a blank line\nline 5: skipped a repeat of the header\n" },
    { "1,a,2.500\n", DECLARED, "Id,name,price\n1,a,2.50\n",
      "line 1 names no column, so fields are taken by position\n" },
    { "id,name,price\n", DECLARED, "Id,name,price\n", "" },
    { "id;name;price\n1;a;1,5\n", DECLARED, "Id,name,price\n1,a,1.50\n", COMMA("price") SEMICOLON },
    { "{\"PRICE\":\"1.5\",\"id\":7}", DECLARED, "Id,name,price\n7,,1.50\n", "", "t.json" },
};

/* These errors are matched by their start, as the rest is value_parse()'s. */
static const struct bad_file bad_declared_files[] = {
    { "id,price\n1,1.005\n", "line 2, column \"price\": " },
    { "id,price\n1,1000\n", "line 2, column \"price\": " },
    { "id;price\n1;1,5\n2;2.75\n",
      "line 3, column \"price\": \"2.75\" has a point",
      NULL,
      { "decimal=comma" } },
    { "id\n32768\n", "line 2, column \"Id\": " },
    { "id\n1.5\n", "line 2, column \"Id\": " },
    { "id,name\n1,abcd\nx,a\n", "line 2, column \"name\": " },
    { "id,name\nx,a\n1,2,3\n", "line 2, column \"Id\": " },
    { "id,name\n1,a\n,\n", "line 3, column \"Id\": no value, but the column is NOT NULL" },
    { "name\na\n", "line 2, column \"Id\": no value, but the column is NOT NULL" },
    { "id,nmae\n", "line 1: field 2 of the header is no column of the table: \"nmae\"" },
    { "{\"id\":1}\n{\"di\":1}", "line 2: the key \"di\" is no column", "t.jsonl" },
    { "{\"id\":1}\n{}\n{\"id\"", "line 2, column \"Id\": no value", "t.jsonl" },
    { "id,ID\n", "line 1: field 2 of the header names a column again: \"ID\"" },
    { "1,a\n", "line 1: names no column of the table, and has 2 fields for its 3" },
};

/* Loads the file whole, and in small writes with checkpoints, and compares the two. */
static struct outcome load_both_ways(const char *file, const char *name, const char *const *options,
                                     bool declared)
{
    struct test_loader loader;

    loader_init(&loader);
    loader_request(&loader, name, options);
    if (declared)
        loader_declare(&loader, declared_columns, COUNT_OF(declared_columns));
    struct outcome whole = loader_run(&loader, text_of(file), (struct feeding){ 0 });
    loader.runtime.isa = ISA_PORTABLE;
    struct outcome cut = loader_run(&loader, text_of(file), (struct feeding){ strlen(file), 9, 1 });
    assert_same_outcome(&cut, &whole);
    outcome_fini(&cut);
    loader_fini(&loader);
    return whole;
}

static void check_good(const struct good_file *good, bool declared)
{
    struct outcome outcome = load_both_ways(good->file, good->name, good->options, declared);

    ck_assert_pstr_eq(outcome.error, NULL);
    ck_assert_str_eq(outcome.types, good->types);
    ck_assert_str_eq(outcome.csv, good->csv ? good->csv : good->file);
    ck_assert_str_eq(outcome.notes, good->notes);
    outcome_fini(&outcome);
}

static void check_bad(const struct bad_file *bad, bool declared)
{
    struct outcome outcome = load_both_ways(bad->file, bad->name, bad->options, declared);

    ck_assert_msg(outcome.error, "loaded as %s", outcome.csv);
    ck_assert_msg(strncmp(outcome.error, bad->error, strlen(bad->error)) == 0, "%s", outcome.error);
    outcome_fini(&outcome);
}

START_TEST(good_file_loads)
{
    check_good(&good_files[_i], false);
}

START_TEST(bad_file_is_refused)
{
    check_bad(&bad_files[_i], false);
}

START_TEST(good_file_loads_as_declared)
{
    check_good(&good_declared_files[_i], true);
}

START_TEST(misfit_is_refused)
{
    check_bad(&bad_declared_files[_i], true);
}

Suite *test_suite(void)
{
    Suite *suite = suite_create("load cases");
    TCase *cases = tcase_create("files");

    tcase_set_timeout(cases, 60);
    tcase_add_loop_test(cases, good_file_loads, 0, COUNT_OF(good_files));
    tcase_add_loop_test(cases, bad_file_is_refused, 0, COUNT_OF(bad_files));
    tcase_add_loop_test(cases, good_file_loads_as_declared, 0, COUNT_OF(good_declared_files));
    tcase_add_loop_test(cases, misfit_is_refused, 0, COUNT_OF(bad_declared_files));
    suite_add_tcase(suite, cases);
    return suite;
}
