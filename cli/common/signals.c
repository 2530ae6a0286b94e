/* Puts off a request to end while any thread holds signals. */
#include "common/signals.h"

#include "common/task.h"

#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

static atomic_int holders, pending_signal;

static void end_if_asked(void)
{
    if (pending_signal && !holders) {
        signal(pending_signal, SIG_DFL);
        raise(pending_signal);
    }
}

static void on_signal(int number)
{
    pending_signal = number;
    end_if_asked();
}

void signals_install(void)
{
    static const int requests_to_end[] = {SIGINT, SIGTERM, SIGHUP};
    for (size_t i = 0; i < COUNT_OF(requests_to_end); i++)
        if (signal(requests_to_end[i], on_signal) == SIG_IGN)
            signal(requests_to_end[i], SIG_IGN);
    signal(SIGXFSZ, SIG_IGN); /* a write past the size limit then fails like one to a full disk */
}

void signals_hold(void)
{
    holders++;
    if (pending_signal) { /* let the other holders finish, and start nothing new */
        signals_release();
        for (;;)
            pause();
    }
}

void signals_release(void)
{
    holders--;
    end_if_asked();
}
