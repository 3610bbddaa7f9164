/*
 * Programs that outlive the collector that started them.
 *
 * base/subprocess kills a program's process group when its collector dies, but a daemon leaves that
 * group. So each child adopts its orphaned descendants, and when the child dies they pass to the
 * supervisor. Any child process of the supervisor that it did not fork is therefore one to kill.
 */
#pragma once

#include "agent/supervisor/child.h"

/*
 * Has the supervisor adopt orphans. It does not if it is a container's first process or has
 * children already, since it would then adopt processes that have nothing to do with the agent.
 */
void stray_processes_adopt(void);

/* Kills each child process that is not in the list `children`. Returns whether there was any. */
bool stray_processes_kill(const struct child *children);
