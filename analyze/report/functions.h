/* SQL functions that put values into words for a report. */
#pragma once

#include "analyze/db/functions.h"

extern const struct sql_function report_functions[];
