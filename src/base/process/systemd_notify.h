/* Telling systemd how the service is doing. Without NOTIFY_SOCKET this does nothing. */
#pragma once

/* Sends assignments such as "READY=1", as in sd_notify(3). */
void systemd_notify(const char *state);
