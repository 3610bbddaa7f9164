/*
 * The clinic takes over the files that fail by themselves, so that they hold up no others. It works
 * beside the sender, on one file at a time: it delivers what it can, sets aside what is condemned,
 * and sends the rest to the back of its own line. The files stay in the queue throughout.
 */
#pragma once

#include "send/bisect.h"
#include "send/delivery.h"

struct clinic;

/* `channel` must outlive it. */
struct clinic *clinic_new(struct channel *channel);

/*
 * Takes over a file, ahead of those that have had a turn. send/bisect.h explains `first_refusal`.
 */
void clinic_admit(struct clinic *clinic, const struct batch *batch, uint64_t first_refusal);

/* Whether it has taken over this file. */
bool clinic_has(const struct clinic *clinic, const struct batch *batch);

/* Ends its back-off, because the endpoint may have changed. */
void clinic_hurry(struct clinic *clinic);

/* Abandons any request, and frees it. */
void clinic_free(struct clinic *clinic);
