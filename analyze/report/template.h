/* Lines of text that are filled in from a record of the document. */
#pragma once

#include "analyze/report/format.h"

/* In TEMPLATE, {name} is a field's text, and "?" if it is null. What lies between « and » is left
 * out if a field in it is null; {?name} prints nothing and counts as null unless it is a number or
 * flag other than 0. {^name} is the field of an enclosing record. <bold>, <red> and the like colour
 * the text up to </>. */
void put(const struct page *page, const struct node *record, const char *template);

/* For a loop over a list that is cut short unless --all is given. It counts the item, and says
 * whether to print it. */
bool within_limit(const struct page *page, size_t *count, size_t limit);
/* After that loop, says how many were left out, if any were. */
void put_rest(const struct page *page, size_t count, size_t limit);
/* That whole loop, for items that all have one template. */
void put_list(const struct page *page, const struct node *list, size_t limit, const char *template);
