/* The functions that print and read by a pattern. */
#include "query/func/build.h"
#include "query/func/date_template.h"
#include "query/func/function.h"
#include "query/func/number_template.h"

/* A cast keeps only the digits that the double is sure of, and halves then go away from zero. */
static bool decimal_as_numeric(struct expr_builder *b, struct expr *call)
{
    enum { DECIMALS = 15 };
    const struct expr **number = build_args(call);

    if ((*number)->type.is_decimal)
        *number =
            expr_cast(b, *number, TYPE_NUMERIC_OF(NUMERIC_MAX_DIGITS, DECIMALS), CAST_EXPLICIT);
    return *number;
}

#define PRINTS(type) { type, TYPE_TEXT }, TYPE_TEXT
#define READS(type) { TYPE_TEXT, TYPE_TEXT }, type

/* clang-format off */
const struct function template_functions[] = {
    { "to_char", PRINTS(TYPE_TIMESTAMPTZ), "Written by a pattern.",
      "to_char(date '2024-05-06', 'Dy, FMDDth Mon YYYY')", "Mon, 6th May 2024", .row = date_template_print },
    { "to_char", PRINTS(TYPE_TIMESTAMP), NULL,
      "to_char(timestamp '2024-05-06 19:08', 'HH:MI am')", "07:08 pm", .row = date_template_print },
    { "to_char", PRINTS(TYPE_INTERVAL), NULL,
      "to_char(interval '30 hours', 'HH24:MI')", "30:00", .row = date_template_print },
    { "to_char", PRINTS(PARAM_EXACT), NULL,
      "to_char(1234.5, 'FM999,990.00')", "1,234.50", .row = number_template_print },
    { "to_char", PRINTS(TYPE_DOUBLE), NULL, "to_char(pi(), 'S0.000')", "+3.142",
      .row = number_template_print, .resolve = decimal_as_numeric },
    { "to_char", PRINTS(TYPE_REAL), NULL, "to_char(-7::real, '000')", "-007", .row = number_template_print },
    { "to_date", READS(TYPE_DATE), "Read by a pattern.",
      "to_date('6/5/24', 'DD/MM/YY')", "2024-05-06", .row = date_template_scan },
    { "to_timestamp", READS(TYPE_TIMESTAMPTZ), NULL,
      "to_timestamp('May 6 2024 7:08pm', 'Mon DD YYYY HH:MIam')", "2024-05-06 19:08:00+00", .row = date_template_scan },
    { "to_number", READS(TYPE_NUMERIC), NULL, "to_number('1,234.50-', '9G999D99S')", "-1234.50",
      .row = number_template_scan, .resolve = number_template_resolve },
    { 0 },
};
/* clang-format on */
