/* The process's environment, which may hold secrets. */
#pragma once

/* Removes a variable and overwrites its value, which /proc would go on showing after unsetenv. */
void environment_remove(const char *name);
