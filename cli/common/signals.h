/* Ctrl-C and other requests to end. */
#ifndef CLI_COMMON_SIGNALS_H
#define CLI_COMMON_SIGNALS_H

void signals_install(void);

/* Between these two, such a request waits, so that no temporary file stays behind. */
void signals_hold(void);
void signals_release(void);

#endif
