/* Reads the polygons of a Wavefront OBJ file as fans of triangles. Groups, materials, lines and curves are skipped. */
#include "formats/obj.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { POSITION, UV, NORMAL, ATTRIBUTES, MOST_CORNERS = 3 << 24 };

static const char *const attribute_names[ATTRIBUTES] = {"position", "texture coordinate", "normal"};

typedef struct triple {
    float at[3];
} triple;

typedef struct reader {
    task *task;
    const char *path, *at;
    size_t line;
    LIST(triple) attributes[ATTRIBUTES];
    LIST(obj_corner) corners;
} reader;

#define fail_here(r, status, ...) \
    fail_in((r)->task, status, text_of((r)->task, "%s:%zu", (r)->path, (r)->line), __VA_ARGS__)

/* Goes to the line's next word, if it has one. A backslash joins two lines. */
static bool next_word(reader *r)
{
    for (;;) {
        r->at += strspn(r->at, " \t\r\v\f");
        size_t joint = *r->at == '\\' ? 1 + (r->at[1] == '\r') : 0;
        if (!joint || r->at[joint] != '\n')
            return *r->at && *r->at != '\n' && *r->at != '#';
        r->at += joint + 1;
        r->line++;
    }
}

static int word_length(const reader *r)
{
    size_t length = strcspn(r->at, " \t\r\v\f\n#\\");
    return length < 80 ? (int)length : 80;
}

static void read_attribute(reader *r, int which)
{
    triple value = {0};
    for (int k = 0; k < 3; k++) {
        if (!next_word(r) && which == UV && k)
            break;
        char *end = NULL;
        if (next_word(r))
            value.at[k] = strtof(r->at, &end);
        if (end == r->at || end != r->at + word_length(r))
            fail_here(r, RF_ERR_MALFORMED, "expected a number of a %s, not '%.*s'", attribute_names[which],
                      word_length(r), r->at);
        r->at = end;
    }
    *APPEND(r->task, r->attributes[which]) = value;
}

/* An index counts from 1, or back from -1. */
static const float *read_index(reader *r, int which)
{
    char *end = NULL;
    long long count = (long long)r->attributes[which].count;
    long long index = *r->at > ' ' ? strtoll(r->at, &end, 10) : 0;
    if (!index || index > count || index < -count)
        fail_here(r, RF_ERR_MALFORMED, "expected the index of one of the %lld %ss so far, not '%.*s'", count,
                  attribute_names[which], word_length(r), r->at);
    r->at = end;
    return r->attributes[which].items[index < 0 ? count + index : index - 1].at;
}

/* "1", "1/2", "1//3" or "1/2/3". */
static obj_corner read_corner(reader *r)
{
    obj_corner corner = {.normal = {NAN}};
    memcpy(corner.position, read_index(r, POSITION), sizeof corner.position);
    if (*r->at == '/' && *++r->at != '/' && word_length(r))
        memcpy(corner.uv, read_index(r, UV), sizeof corner.uv);
    if (*r->at == '/' && *++r->at && word_length(r))
        memcpy(corner.normal, read_index(r, NORMAL), sizeof corner.normal);
    if (word_length(r))
        fail_here(r, RF_ERR_MALFORMED, "a corner ends in '%.*s'", word_length(r), r->at);
    return corner;
}

static void add_triangle(reader *r, const obj_corner corners[3])
{
    const float *a = corners[0].position, *b = corners[1].position, *c = corners[2].position;
    double normal[3], length = 0;
    for (int k = 0; k < 3; k++) {
        int u = (k + 1) % 3, v = (k + 2) % 3;
        normal[k] = (double)(b[u] - a[u]) * (c[v] - a[v]) - (double)(b[v] - a[v]) * (c[u] - a[u]);
        length = hypot(length, normal[k]);
    }
    if (r->corners.count == MOST_CORNERS)
        fail_here(r, RF_ERR_LIMIT, "the file has more than %d triangles", MOST_CORNERS / 3);
    for (int i = 0; i < 3; i++) {
        obj_corner *corner = APPEND(r->task, r->corners);
        *corner = corners[i];
        for (int k = 0; isnan(corners[i].normal[0]) && k < 3; k++)
            corner->normal[k] = length > 0 ? (float)(normal[k] / length) : 0;
    }
}

static void read_face(reader *r)
{
    obj_corner fan[3];
    size_t count = 0;
    for (; next_word(r); count++) {
        fan[count < 2 ? count : 2] = read_corner(r);
        if (count >= 2) {
            add_triangle(r, fan);
            fan[1] = fan[2];
        }
    }
    if (count < 3)
        fail_here(r, RF_ERR_MALFORMED, "a face has %zu corners, not three or more", count);
}

static bool take_keyword(reader *r, const char *keyword)
{
    size_t length = strlen(keyword);
    bool found = (size_t)word_length(r) == length && !strncmp(r->at, keyword, length);
    r->at += found ? length : 0;
    return found;
}

bytes obj_decode(task *t, bytes text, const char *path)
{
    reader r = {t, path, (const char *)text.data};
    if (memchr(text.data, 0, text.size))
        fail_in(t, RF_ERR_MALFORMED, path, "an OBJ file is text, but this one holds a zero byte");
    for (char *c = (char *)text.data; (c = strchr(c, '\r')); c++) /* alone, it ends a line */
        if (c[1] != '\n')
            *c = '\n';
    r.at += strncmp(r.at, "\xef\xbb\xbf", 3) ? 0 : 3;
    for (r.line = 1; *r.at; r.line++) {
        next_word(&r);
        if (take_keyword(&r, "v"))
            read_attribute(&r, POSITION);
        else if (take_keyword(&r, "vt"))
            read_attribute(&r, UV);
        else if (take_keyword(&r, "vn"))
            read_attribute(&r, NORMAL);
        else if (take_keyword(&r, "f"))
            read_face(&r);
        r.at += strcspn(r.at, "\n");
        r.at += *r.at == '\n';
    }
    if (!r.corners.count)
        fail_in(t, RF_ERR_MALFORMED, path, "the file has no faces");
    return (bytes){(uint8_t *)r.corners.items, r.corners.count * sizeof(obj_corner)};
}
