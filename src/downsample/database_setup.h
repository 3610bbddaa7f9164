/* Sets up a database. It only adds: whatever already exists is reported and left unchanged. */
#pragma once

#include "downsample/influxql.h"

struct setup {
    const char *database;
    int64_t resample; /* how far back the continuous query looks, in whole minutes; 0 for none */
};

/* Appends the statements for a server that does not have the database, one to a line. */
void setup_print(const struct setup *setup, struct buf *out);

/* Adds what is missing. `report` gets a line for each thing made, found or found different. */
bool setup_apply(const struct setup *setup, struct influxql *client, struct buf *report,
                 struct error *error);
