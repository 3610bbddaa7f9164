/* Random numbers from the kernel, so that forked children never share a sequence. */
#pragma once

#include <stdint.h>

/* 64 random bits. */
uint64_t random_u64(void);
