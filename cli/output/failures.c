/* A failed result is reported twice: by its first wrong elements, and then, for small buffers, in full as offloader
 * words it. */
#include "output/failures.h"
#include "output/print.h"

#include <inttypes.h>

enum { LONGEST_DUMP = 256 };

static void print_hex(FILE *out, const char *side, const buffer *b, const uint8_t *data)
{
    fprintf(out, "Full Hex representation of %s Buffer Values:\n", side);
    for (size_t part = 0; part < b->array_size; part++) {
        fputs(b->array_size > 1 ? " - [" : "[", out);
        for (size_t i = 0; i < b->size / b->scalar->size; i++)
            fprintf(out, "%s 0x%" PRIx64, i ? "," : "", scalar_at(b->scalar, data + part * b->size, i));
        fputs(" ]\n", out);
    }
}

static bool is_small(const buffer *b)
{
    return b && b->size / b->scalar->size * b->array_size <= LONGEST_DUMP;
}

static void print_as_offloader(const session *s, const rule *r)
{
    fprintf(stderr, "Test failed: %s\nComparison Rule: %s\n", printable(s->task, r->label),
            choice_name(rule_names, r->kind));
    if (r->kind == RULE_ULP)
        fprintf(stderr, "ULP: %u\n", r->ulps);
    if (r->kind == RULE_EPSILON)
        fprintf(stderr, "Epsilon: %g\n", r->epsilon);
    if (!is_small(r->actual) || !is_small(r->expected))
        return;
    const contents *actual = &s->contents[r->actual->index], *expected = &s->contents[r->expected->index];
    fputs("Expected:\n", stderr);
    print_buffer(stderr, r->expected, expected);
    fputs("Got:\n", stderr);
    print_buffer(stderr, r->actual, actual);
    print_hex(stderr, "Expected", r->expected, expected->data);
    print_hex(stderr, "Actual", r->actual, actual->data);
}

static void print_failure(task *t, const run_failure *f)
{
    fprintf(stderr, "%s\n", printable(t, text_of(t, "%s: %s", place_of(t, &f->place), f->message)));
    FOR_EACH (line, f->details)
        fprintf(stderr, "  %s\n", printable(t, *line));
}

bool rules_check(const session *s)
{
    task *t = s->task;
    run_failures failures = rules_evaluate(s);
    fflush(stdout);
    FOR_EACH (f, failures)
        print_failure(t, f);
    FOR_EACH (f, failures)
        if (f == failures.items || f->rule != f[-1].rule)
            print_as_offloader(s, f->rule);
    return !failures.count;
}

bool log_print(const session *s)
{
    const rf_log *log = log_read(s);
    fputs(log->text, stdout);
    fflush(stdout);
    run_failures failures = log_assertions(s->task, log);
    FOR_EACH (f, failures)
        print_failure(s->task, f);
    if (log->kept_count < log->message_count)
        fprintf(stderr, "refract: only the first %u of %u messages were kept; %u assertions failed in all\n",
                log->kept_count, log->message_count, log->failure_count);
    return !log->failure_count;
}
