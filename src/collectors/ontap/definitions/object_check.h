/* Checks that the sections of one object make sense together, once they have been read. */
#pragma once

#include "collectors/ontap/definitions/catalog.h"

/* Checks what the [object] section has set. */
bool object_check(const struct ontap_object *object, struct error *error);

/* Checks the object's source for one API, and fills in its default key and its property lists. */
bool object_finish_source(struct ontap_object *object, enum ontap_api api, struct error *error);

/* Whether `name` has only letters, digits and characters of `punctuation`. */
bool name_is_made_of(const char *name, const char *punctuation);
