/* A child of fork() has its parent's memory, but only one of its threads. */
#ifndef RF_BASE_SYSTEM_FORK_H
#define RF_BASE_SYSTEM_FORK_H

/* Differs between a process and each of its ancestors that has called it. */
unsigned rf_fork_generation(void);

/* A fork waits until no thread is between these two, so the child inherits no lock that is taken there. They nest. */
void rf_hold_forks(void);
void rf_allow_forks(void);

#endif
