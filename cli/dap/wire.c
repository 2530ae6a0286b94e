/* Frames JSON messages with a Content-Length header, and keeps all other output away from them. */
#include "dap/wire.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { LONGEST_MESSAGE = 4 << 20, LONGEST_HEADER = 1024, CAPACITY = LONGEST_MESSAGE + LONGEST_HEADER };

static const char length_field[] = "Content-Length:";

struct wire {
    int streams[3]; /* the real ones */
    int printed;
    char *input;
    size_t start, end; /* of what is not yet taken */
    json_int_t sent;
    bool has_ended;
};

static void restore_streams(void *object)
{
    wire *w = object;
    fflush(stdout);
    for (int i = 0; i < 3; i++) {
        dup2(w->streams[i], i);
        close(w->streams[i]);
    }
    close(w->printed);
}

wire *wire_open(task *t)
{
    wire *w = NEW(t, wire, 1);
    w->input = allocate(t, CAPACITY + 1, 1);
    for (int i = 0; i < 3; i++)
        w->streams[i] = fcntl(i, F_DUPFD_CLOEXEC, 3);
    w->printed = memfd_create("printed", MFD_CLOEXEC);
    const int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    if (w->streams[0] < 0 || w->streams[1] < 0 || w->printed < 0 || nothing < 0)
        fail(t, RF_ERR_ARGUMENT, "cannot take over the standard input and output: %s", strerror(errno));
    own(t, w, restore_streams);
    dup2(nothing, STDIN_FILENO);
    close(nothing);
    dup2(w->printed, STDOUT_FILENO);
    dup2(w->printed, STDERR_FILENO);
    signal(SIGPIPE, SIG_IGN);
    return w;
}

const char *wire_printed(task *t, wire *w)
{
    fflush(stdout);
    const off_t size = lseek(w->printed, 0, SEEK_CUR);
    if (size <= 0)
        return "";
    char *text = allocate(t, (size_t)size + 1, 1);
    if (pread(w->printed, text, (size_t)size, 0) < 0)
        *text = 0;
    lseek(w->printed, 0, SEEK_SET);
    return text;
}

/* ---- Sending ---- */

json_t *wire_text(const char *text)
{
    json_t *string = json_string(text);
    char *plain = string ? NULL : strdup(text);
    for (char *c = plain; c && *c; c++)
        *c = (char)(*c & 0x80 ? '?' : *c);
    string = string ? string : json_string(plain);
    free(plain);
    return string;
}

static void send_message(wire *w, json_t *message, json_t *body)
{
    json_object_set_new(message, "seq", json_integer(++w->sent));
    if (body)
        json_object_set_new(message, "body", body);
    char *text = json_dumps(message, JSON_COMPACT);
    if (!text || dprintf(w->streams[STDOUT_FILENO], "%s %zu\r\n\r\n%s", length_field, strlen(text), text) < 0)
        w->has_ended = true;
    free(text);
    json_decref(message);
}

void wire_respond(wire *w, const json_t *request, const char *problem, json_t *body)
{
    const char *command = json_string_value(json_object_get(request, "command"));
    json_t *message = json_pack("{ss sI ss sb}", "type", "response", "request_seq",
                                json_integer_value(json_object_get(request, "seq")), "command", command ? command : "",
                                "success", !problem);
    if (problem)
        json_object_set_new(message, "message", wire_text(problem));
    send_message(w, message, body || !problem ? body : json_object());
}

void wire_event(wire *w, const char *name, json_t *body)
{
    send_message(w, json_pack("{ss ss}", "type", "event", "event", name), body);
}

void wire_output(wire *w, const char *category, const char *text)
{
    if (*text)
        wire_event(w, "output", json_pack("{ss so}", "category", category, "output", wire_text(text)));
}

/* ---- Receiving ---- */

static void complain(wire *w, const char *problem, const char *detail)
{
    char text[512];
    snprintf(text, sizeof text, "refract: skipped %s%s\n", problem, detail);
    wire_output(w, "important", text);
}

/* Returns whether the input now starts with a header. Of other input it keeps what may be the start of one. */
static bool find_header(wire *w)
{
    const char *start = w->input + w->start;
    const size_t size = w->end - w->start, field = strlen(length_field);
    size_t skipped = 0;
    while (skipped < size &&
           strncasecmp(start + skipped, length_field, size - skipped < field ? size - skipped : field))
        skipped++;
    if (skipped > strspn(start, " \t\r\n"))
        complain(w, "input that has no Content-Length header", "");
    w->start += skipped;
    return size - skipped >= field;
}

static json_t *take_message(wire *w)
{
    while (find_header(w)) {
        char *header = w->input + w->start, *after_number;
        const size_t size = w->end - w->start;
        const char *blank = memmem(header, size < LONGEST_HEADER ? size : LONGEST_HEADER, "\r\n\r\n", 4);
        if (!blank && size < LONGEST_HEADER)
            return NULL;
        const unsigned long long length = strtoull(header + strlen(length_field), &after_number, 10);
        if (!blank || !length || length > LONGEST_MESSAGE || after_number[strspn(after_number, " \t")] != '\r') {
            complain(w, "a header whose Content-Length is not a number from 1 to 4194304", "");
            w->start += strlen(length_field);
            continue;
        }
        const char *body = blank + 4;
        if ((size_t)(body - header) + length > size)
            return NULL;
        w->start += (size_t)(body - header) + length;
        json_error_t error;
        json_t *message = json_loadb(body, length, 0, &error);
        if (message)
            return message;
        complain(w, "a message that is not a JSON object: ", error.text);
    }
    return NULL;
}

json_t *wire_receive(wire *w, bool waits)
{
    while (!w->has_ended) {
        json_t *message = take_message(w);
        if (message || poll(&(struct pollfd){w->streams[STDIN_FILENO], POLLIN}, 1, waits ? -1 : 0) == 0)
            return message;
        w->end -= w->start;
        memmove(w->input, w->input + w->start, w->end);
        w->start = 0;
        const ssize_t count = read(w->streams[STDIN_FILENO], w->input + w->end, CAPACITY - w->end);
        w->has_ended = !count || (count < 0 && errno != EINTR && errno != EAGAIN);
        w->end += count > 0 ? (size_t)count : 0;
        w->input[w->end] = 0;
    }
    return NULL;
}

bool wire_has_ended(const wire *w)
{
    return w->has_ended;
}
