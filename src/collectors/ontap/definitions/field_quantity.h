/* What the catalogue declares for the fields of an object. */
#pragma once

#include "catalogue/quantity.h"
#include "collectors/ontap/definitions/catalog.h"

/* It follows from the field's name, and from the object's type.FIELD and unit.FIELD. */
struct quantity field_quantity(const struct ontap_object *object, const char *name);
