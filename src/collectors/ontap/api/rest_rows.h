/* The rows of a REST counter table. */
#pragma once

#include "collectors/ontap/api/rest_page.h"

/* Delivers the query's counters and its source's properties, as one row for each record. */
extern const struct record_parser COUNTER_ROW_PARSER;
