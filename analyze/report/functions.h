/* SQL functions that put values into words for a report. */
#pragma once

#include <sqlite3.h>

/* process_list(PES, OTHERS, LABEL) names a set of processes: PES is pe_list()'s result, OTHERS
 * counts those with no PE, and LABEL is any one's label.
 * argument_text(VALUE, KIND, TYPE) writes an argument as its row in `stack_parameters` says. */
void add_report_functions(sqlite3 *handle);
