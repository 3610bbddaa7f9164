/* [json NAME]: points made from JSON that a URL, a program or a file provides. */
#pragma once

#include "pipeline/collector.h"

extern const struct collector_type JSON;
