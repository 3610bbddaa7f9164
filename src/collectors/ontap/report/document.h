/* The document that `ontap report` prints. docs/ontap.md describes its keys. */
#pragma once

#include <jansson.h>

#include "collectors/ontap/report/diagnosis.h"

/* Polls a system twice, `interval` apart, and diagnoses it. Returns a new reference, or NULL. */
json_t *ontap_report_make(const struct ontap_settings *settings, int64_t interval,
                          struct error *error);

/* The `measurement` and `tags` of an object in it, as one text. The caller frees it. */
char *ontap_report_subject(const json_t *instance);
