#include "store/format/chart/svg_write.h"

#include <stdio.h>
#include <utf8proc.h>

#include "store/format/chart/axis.h"
#include "store/format/escape.h"
#include "store/format/spell.h"

/* In pixels. Nothing here knows the viewer's font, so a label's width is a generous guess. */
enum {
    PICTURE_WIDTH = 900,
    LINES_HEIGHT = 380,
    MARGIN = 16,
    GAP = 6,
    LINE_HEIGHT = 18,
    CHARACTER_WIDTH = 8,
    TO_BASELINE = 4, /* from the middle of a line of text */
    SWATCH_SIZE = 10,
    BAR_HEIGHT = 16,
};

enum { LABEL_MAX_COLUMNS = 36, MOST_MARKED_POINTS = 60 };

static const char *const colours[CHART_MAX_SERIES] = {
    "#2a6fbb", "#e8801a", "#2e9e5b", "#cf3a3a", "#8659b8",
    "#17a5b5", "#d465a8", "#8a6240", "#a3a31c", "#6b7280",
};

struct picture {
    const struct chart *chart;
    struct buffer body;
    struct buffer label; /* as set_label() left it */
    struct axis across, up;
    int left, right, top, bottom; /* of the plot */
};

/* Makes the text safe to show, cuts it if it is long, and returns its width. */
static int set_label(struct picture *picture, struct text text)
{
    struct buffer *label = &picture->label;

    label->size = 0;
    size_t columns = escape_controls(label, text.data, text.size);
    if (columns <= LABEL_MAX_COLUMNS || label->failed)
        return (int)MIN(columns, LABEL_MAX_COLUMNS) * CHARACTER_WIDTH;

    size_t size = 0;
    for (columns = 0; columns < LABEL_MAX_COLUMNS - 1;) {
        int32_t code;
        size += utf8proc_iterate((const uint8_t *)label->data + size, -1, &code);
        columns += utf8proc_charwidth(code);
    }
    label->size = size;
    buffer_puts(label, "…");
    return LABEL_MAX_COLUMNS * CHARACTER_WIDTH;
}

static int set_name(struct picture *picture, size_t column)
{
    const char *name = picture->chart->schema->columns[column].name;

    return set_label(picture, (struct text){ name, strlen(name) });
}

static void append_xml(struct buffer *out, const char *text, size_t size)
{
    for (const char *at = text, *end = text + size; at < end; at++) {
        if (*at == '&' || *at == '<' || *at == '>') {
            buffer_puts(out, *at == '&' ? "&amp;" : *at == '<' ? "&lt;" : "&gt;");
        } else if (end - at >= 3 && (!memcmp(at, "\uFFFE", 3) || !memcmp(at, "\uFFFF", 3))) {
            at += 2; /* XML has no way to write these two */
            buffer_puts(out, *at & 1 ? "\\uFFFF" : "\\uFFFE");
        } else {
            buffer_append(out, at, 1);
        }
    }
}

static void draw_text(struct picture *picture, double x, double middle, const char *anchor,
                      struct text text)
{
    buffer_printf(&picture->body, "<text x=\"%.1f\" y=\"%.1f\" text-anchor=\"%s\">", x,
                  middle + TO_BASELINE, anchor);
    append_xml(&picture->body, text.data, text.size);
    buffer_puts(&picture->body, "</text>\n");
}

static void draw_words(struct picture *picture, double x, double middle, const char *anchor,
                       const char *words)
{
    if (*words)
        draw_text(picture, x, middle, anchor, (struct text){ words, strlen(words) });
}

static void draw_label(struct picture *picture, double x, double middle, const char *anchor)
{
    if (picture->label.size)
        draw_text(picture, x, middle, anchor,
                  (struct text){ picture->label.data, picture->label.size });
}

static void draw_box(struct picture *picture, double x, double y, double width, int height,
                     size_t series)
{
    buffer_printf(&picture->body,
                  "<rect x=\"%.1f\" y=\"%.1f\" width=\"%.1f\" height=\"%d\" fill=\"%s\"/>\n", x, y,
                  width, height, colours[series]);
}

static void draw_rule(struct picture *picture, double x1, double y1, double x2, double y2,
                      bool is_zero)
{
    buffer_printf(&picture->body,
                  "<line x1=\"%.1f\" y1=\"%.1f\" x2=\"%.1f\" y2=\"%.1f\" stroke=\"%s\"/>\n", x1, y1,
                  x2, y2, is_zero ? "#888" : "#e4e4e4");
}

static double place_across(const struct picture *picture, double number)
{
    return picture->left + axis_share(&picture->across, number) * (picture->right - picture->left);
}

static double place_up(const struct picture *picture, double number)
{
    return picture->bottom - axis_share(&picture->up, number) * (picture->bottom - picture->top);
}

static int widest_tick(const struct axis *axis)
{
    size_t size = 0;

    for (size_t i = 0; i < axis->tick_count; i++)
        size = MAX(size, MAX(strlen(axis->ticks[i].label), strlen(axis->ticks[i].day)));
    return (int)size * CHARACTER_WIDTH;
}

/* Sets the top of the plot below it. */
static void draw_legend(struct picture *picture)
{
    int x = MARGIN, middle = MARGIN;

    for (size_t s = 0; s < picture->chart->series_count; s++) {
        int width = SWATCH_SIZE + GAP + set_name(picture, picture->chart->series_columns[s]);
        if (x + width > PICTURE_WIDTH - MARGIN) {
            x = MARGIN;
            middle += LINE_HEIGHT;
        }
        draw_box(picture, x, middle - SWATCH_SIZE / 2.0, SWATCH_SIZE, SWATCH_SIZE, s);
        draw_label(picture, x + SWATCH_SIZE + GAP, middle, "start");
        x += width + MARGIN;
    }
    picture->top = middle + LINE_HEIGHT + GAP;
}

/* Where labels would collide, some ticks go without. Returns the middle of their last line. */
static int draw_ticks_across(struct picture *picture, bool has_zero)
{
    int middle = picture->bottom + LINE_HEIGHT - TO_BASELINE, last = middle;
    double free_from = -INFINITY;

    for (size_t i = 0; i < picture->across.tick_count; i++) {
        const struct tick *tick = &picture->across.ticks[i];
        double x = place_across(picture, tick->at);
        draw_rule(picture, x, picture->top, x, picture->bottom, has_zero && tick->at == 0);
        if (x < free_from && !*tick->day)
            continue;
        draw_words(picture, x, middle, "middle", tick->label);
        draw_words(picture, x, middle + LINE_HEIGHT, "middle", tick->day);
        last = *tick->day ? middle + LINE_HEIGHT : last;
        free_from = x + widest_tick(&picture->across);
    }
    return last;
}

struct figure {
    char text[24];
};

/* What stands at the end of a bar: two decimals, or more to reach four digits. */
static struct figure bar_figure(double number)
{
    struct figure figure;
    double size = fabs(number);
    int digits = size >= 100 && size < 1e13 ? (int)log10(size) + 3 : 4;

    snprintf(figure.text, sizeof figure.text, "%.*g", digits, number);
    return figure;
}

static int set_bar_label(struct picture *picture, const struct chart_point *point)
{
    static const struct text null = { "NULL", sizeof "NULL" - 1 };

    return set_label(picture, point->label.data ? point->label : null);
}

/* A figure stands right of its bar, or of zero if it is negative, so it never meets a label. */
static void draw_bar(struct picture *picture, double number, int top, size_t series)
{
    double left = place_across(picture, MIN(number, 0));
    double right = place_across(picture, MAX(number, 0));

    draw_box(picture, left, top, right - left, BAR_HEIGHT - 1, series);
    draw_words(picture, right + GAP, top + BAR_HEIGHT / 2.0, "start", bar_figure(number).text);
}

/* Bars lie on their sides, so that labels need no turning. Returns the picture's height. */
static int draw_bars(struct picture *picture)
{
    const struct chart *chart = picture->chart;
    int bars_height = (int)chart->series_count * BAR_HEIGHT;
    int row_height = bars_height + (chart->series_count > 1 ? BAR_HEIGHT : GAP);

    picture->across = axis_of_numbers((struct chart_extent){
        MIN(chart->y.min, 0), MAX(chart->y.max, 0), chart->y.has_fractions });
    int label_width = widest_tick(&picture->across) / 2, figure_width = label_width;
    for (size_t i = 0; i < chart->point_count; i++) {
        int width = set_bar_label(picture, &chart->points[i]);
        label_width = MAX(label_width, width);
        for (size_t s = 0; s < chart->series_count; s++) {
            width = (int)strlen(bar_figure(chart->points[i].y[s]).text) * CHARACTER_WIDTH;
            figure_width = MAX(figure_width, width);
        }
    }
    picture->left = MARGIN + label_width + GAP;
    picture->right = PICTURE_WIDTH - MARGIN - figure_width;
    picture->bottom = picture->top + (int)chart->point_count * row_height + GAP;
    int last_line = draw_ticks_across(picture, true);

    for (size_t i = 0; i < chart->point_count; i++) {
        const struct chart_point *point = &chart->points[i];
        int top = picture->top + GAP + (int)i * row_height;
        set_bar_label(picture, point);
        draw_label(picture, picture->left - GAP, top + bars_height / 2.0, "end");
        for (size_t s = 0; s < chart->series_count; s++)
            if (!isnan(point->y[s]))
                draw_bar(picture, point->y[s], top + (int)s * BAR_HEIGHT, s);
    }
    return last_line + MARGIN;
}

static bool is_joined_to_previous(const struct chart *chart, size_t series, size_t i)
{
    return chart->kind == CHART_LINES && i > 0 && i < chart->point_count &&
           !isnan(chart->points[i - 1].y[series]) && !isnan(chart->points[i].y[series]);
}

static void begin_path(struct picture *picture, size_t series, double width)
{
    buffer_printf(&picture->body,
                  "<path fill=\"none\" stroke=\"%s\" stroke-width=\"%g\" stroke-linecap=\"round\" "
                  "stroke-linejoin=\"round\" d=\"",
                  colours[series], width);
}

static void path_to(struct picture *picture, char command, size_t series, size_t i)
{
    const struct chart_point *point = &picture->chart->points[i];

    buffer_printf(&picture->body, "%c%.1f %.1f", command, place_across(picture, point->x),
                  place_up(picture, point->y[series]));
}

/* A mark is a line of no length. Each point has one if they are few, and else those that no line
 * reaches. */
static void draw_series(struct picture *picture, size_t series)
{
    const struct chart *chart = picture->chart;
    bool is_sparse = chart->point_count <= MOST_MARKED_POINTS;

    begin_path(picture, series, is_sparse ? 2 : 1.2);
    for (size_t i = 0; i < chart->point_count; i++)
        if (is_joined_to_previous(chart, series, i))
            path_to(picture, 'L', series, i);
        else if (is_joined_to_previous(chart, series, i + 1))
            path_to(picture, 'M', series, i);
    buffer_puts(&picture->body, "\"/>\n");

    begin_path(picture, series, is_sparse ? 6 : 3);
    for (size_t i = 0; i < chart->point_count; i++) {
        bool is_on_line =
            is_joined_to_previous(chart, series, i) || is_joined_to_previous(chart, series, i + 1);
        if (isnan(chart->points[i].y[series]) || (is_on_line && !is_sparse))
            continue;
        path_to(picture, 'M', series, i);
        buffer_puts(&picture->body, "h0");
    }
    buffer_puts(&picture->body, "\"/>\n");
}

/* Returns the picture's height. */
static int draw_lines(struct picture *picture)
{
    const struct chart *chart = picture->chart;
    struct type type = chart->schema->columns[0].type;

    picture->across =
        type_is_number(type.id) ? axis_of_numbers(chart->x) : axis_of_times(chart->x, type.id);
    picture->up = axis_of_numbers(chart->y);
    int overhang = widest_tick(&picture->across) / 2;
    picture->left = MARGIN + MAX(widest_tick(&picture->up) + GAP, overhang);
    picture->right = PICTURE_WIDTH - MARGIN - overhang;
    picture->bottom = picture->top + LINES_HEIGHT;

    int middle = draw_ticks_across(picture, false) + LINE_HEIGHT + GAP;
    for (size_t i = 0; i < picture->up.tick_count; i++) {
        const struct tick *tick = &picture->up.ticks[i];
        double y = place_up(picture, tick->at);
        draw_rule(picture, picture->left, y, picture->right, y, tick->at == 0);
        draw_words(picture, picture->left - GAP, y, "end", tick->label);
    }
    for (size_t s = 0; s < chart->series_count; s++)
        draw_series(picture, s);

    set_name(picture, 0);
    if (type.id == TYPE_TIMESTAMPTZ)
        buffer_puts(&picture->label, " (UTC)");
    if (chart->unplaced_count)
        buffer_printf(&picture->label, " (rows without one, not shown: %zu)",
                      chart->unplaced_count);
    draw_label(picture, (picture->left + picture->right) / 2.0, middle, "middle");
    return middle + MARGIN;
}

static int draw_nothing(struct picture *picture)
{
    draw_words(picture, PICTURE_WIDTH / 2.0, picture->top, "middle", "no rows");
    return picture->top + 2 * MARGIN;
}

static int write_picture(struct picture *picture, struct spool *spool, struct error *err)
{
    const struct chart *chart = picture->chart;
    char head[256];

    draw_legend(picture);
    int height = !chart->point_count && !chart->unplaced_count ? draw_nothing(picture)
                 : chart->kind == CHART_BARS                   ? draw_bars(picture)
                                                               : draw_lines(picture);
    buffer_puts(&picture->body, "</svg>\n");
    TRY(buffer_check(&picture->label, err));
    TRY(buffer_check(&picture->body, err));

    snprintf(head, sizeof head,
             "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\" "
             "viewBox=\"0 0 %d %d\" font-family=\"sans-serif\" font-size=\"12\" fill=\"#333\">\n"
             "<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n",
             PICTURE_WIDTH, height, PICTURE_WIDTH, height);
    TRY(spool_append(spool, head, strlen(head), err));
    return spool_append(spool, picture->body.data, picture->body.size, err);
}

int svg_write(struct rows *rows, const struct runtime *runtime, struct job *job,
              struct spool *spool, struct error *err)
{
    struct arena arena;
    struct chart chart;
    struct picture picture = { &chart };

    arena_init(&arena, runtime->budget);
    buffer_init(&picture.body, runtime->budget);
    buffer_init(&picture.label, runtime->budget);
    int rc = chart_read(rows, runtime, job, &arena, &chart, err);
    if (!rc)
        rc = write_picture(&picture, spool, err);
    buffer_fini(&picture.label);
    buffer_fini(&picture.body);
    arena_fini(&arena);
    return rc;
}
