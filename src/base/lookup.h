/* The result of asking for a value that may have to be fetched in the background first. */
#pragma once

enum lookup {
    LOOKUP_FOUND,
    LOOKUP_NONE,    /* there is no such value */
    LOOKUP_PENDING, /* it is being fetched: ask again later */
};
