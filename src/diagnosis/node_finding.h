/* A finding of the diagnosis: all that one check has against one subject, for a stretch of time. */
#pragma once

#include "diagnosis/settings.h"
#include "finding/finding.h"

/* In the order of FINDING_IDENTITY_KEYS. */
enum identity_key {
    IDENTITY_MODEL,
    IDENTITY_SERIAL,
    IDENTITY_SLOT,
    IDENTITY_ENCLOSURE,
    IDENTITY_OSD,
    IDENTITY_SP_ID,
    IDENTITY_COUNT,
};

/* It owns its texts, which are printable. A zeroed one has none. */
struct node_finding {
    enum check_id check;
    char *subject;
    char *identity[IDENTITY_COUNT]; /* of a drive; NULL where it is not known */
    enum severity severity;         /* once it has ended, critical only if damage was done */
    char *text;
    char *advice;
    int64_t began;
    int64_t ended; /* 0 while it is open */
    bool is_muted;
};

/* A zeroed one is empty. */
struct node_findings {
    struct node_finding *items;
    size_t count;
    size_t capacity;
};

/* Replaces `*text` with a copy of `value`, which may be NULL. */
void replace_text(char **text, const char *value);

/* Replaces the contents of `to`. */
void node_finding_copy(struct node_finding *to, const struct node_finding *from);

/* Whether they are of one check and subject. A drive is its serial number. */
bool node_findings_are_alike(const struct node_finding *one, const struct node_finding *other);

/* Whether a pattern matches its subject or its serial number. */
bool node_finding_matches(const struct node_finding *finding, const char *pattern);

/* A new object in the form of `report --json`. */
json_t *node_finding_to_json(const struct node_finding *finding);

/* Fills in a zeroed one from such an object. False if that is not one. Free it in any case. */
bool node_finding_from_json(struct node_finding *finding, const json_t *object);

void node_finding_free(struct node_finding *finding);

/* Appends a zeroed one, which is valid until the next call. */
struct node_finding *node_findings_add(struct node_findings *findings);

/* How many of a severity are open and not muted. */
size_t node_findings_count(const struct node_findings *findings, enum severity severity);

/* The worst first, then the open ones, then by check, subject and time. */
void node_findings_sort(struct node_findings *findings);

void node_findings_free(struct node_findings *findings);
