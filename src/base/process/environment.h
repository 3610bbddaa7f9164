/* The process's environment, which may hold secrets. */
#pragma once

/*
 * Moves the environment to the heap; proctitle_init calls it. The kernel's copy, which /proc shows
 * to other processes and which a process title overwrites, is not used afterwards.
 */
void environment_init(void);

/* Wipes a variable's value from the kernel's copy. getenv still finds it. */
void environment_hide(const char *name);

/* Wipes a variable's value from both copies, and removes it, so that no program inherits it. */
void environment_remove(const char *name);
