/* Reading files. */
#include "base/system/file.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

static void close_descriptor(void *descriptor)
{
    int *number = descriptor;
    if (*number >= 0)
        close(*number);
    *number = -1;
}

int rf_read_file(rf_job *job, const char *path, rf_text *text)
{
    int *descriptor = RF_NEW(job, int, 1);
    *descriptor = -1;
    rf_defer(job, close_descriptor, descriptor);
    *descriptor = open(path, O_RDONLY | O_CLOEXEC);
    int problem = *descriptor < 0 ? errno : 0;
    char part[4096];
    for (ssize_t size; !problem && (size = read(*descriptor, part, sizeof part));) {
        if (size > 0)
            rf_append(job, text, part, (size_t)size);
        else if (errno != EINTR)
            problem = errno;
    }
    close_descriptor(descriptor);
    return problem;
}
