/* number_template.h: to_char of numbers, and to_number. The locale is always C. */
#pragma once

#include "query/func/call.h"

row_function number_template_print, number_template_scan;

/* Gives to_number() the scale of its pattern, if that is constant. */
bool number_template_resolve(struct expr_builder *b, struct expr *call);
