/* The name that `ps` shows for this process. */
#pragma once

/* Call first in main. Moves the arguments out of the title's way; returns argv. */
char **proctitle_init(int argc, char **argv);

/* Shows `full` as the command line and `brief` as the command. The kernel limits both. */
void proctitle_set(const char *full, const char *brief);
