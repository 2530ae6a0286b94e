/* YAML as a tree that remembers its places, and tables that read the tree into structs. */
#ifndef CLI_YAML_SCHEMA_H
#define CLI_YAML_SCHEMA_H

#include "common/task.h"

#define BACKSLASH_HINT "between double quotes a backslash starts an escape; use single quotes or '/'"

typedef enum node_kind { NODE_SCALAR, NODE_LIST, NODE_MAP } node_kind;

typedef struct node {
    node_kind kind;
    uint32_t line, column; /* from 1; 0 for what is not written in the file */
    uint32_t count;        /* a list's items, or a map's keys and values in turn */
    const char *path;
    const char *text; /* of a scalar; otherwise "" */
    const struct node *items;
} node;

/* The one document of a file, with aliases and merge keys resolved. No map has a key twice. */
const node *yaml_read(task *t, const char *path);

/* "file:line:column", and a failure that starts with it. must_at does the same for a call of the library. */
const char *place_of(task *t, const node *at);
#define fail_at(t, at, ...) fail_in(t, RF_ERR_MALFORMED, place_of(t, at), __VA_ARGS__)
void must_at(task *t, const node *at, rf_status status);

/* Likewise, but the place is to blame only for RF_ERR_ARGUMENT, and not for a fault of the shader or the device. */
void must_suit(task *t, const node *at, rf_status status);

/* The value of a key, or NULL. key_or_map gives the map itself in place of NULL, as the place for a message. */
const node *node_find(const node *map, const char *key);
const node *key_or_map(const node *map, const char *key);

/* A name that a value may have, in any letter case. A table ends with {0}. */
typedef struct choice {
    const char *name;
    uint32_t value;
} choice;

/* Each of these fails, naming the place, on a node of another sort. Integers are decimal, or follow 0x, 0b or 0o;
 * node_integer gives the two's complement of a negative one. */
const char *node_text(task *t, const node *n);
const char *node_path(task *t, const node *n); /* it is written relative to the node's file */
const node *node_list(task *t, const node *n);
uint64_t node_integer(task *t, const node *n, unsigned bits, bool is_signed);
float node_float(task *t, const node *n);
double node_double(task *t, const node *n);
bool node_bool(task *t, const node *n);
uint32_t node_choice(task *t, const node *n, const choice *choices);
const char *choice_name(const choice *choices, uint32_t value);

/* Nothing, ~ or null, which also stand for an empty list or map. */
bool node_is_blank(const node *n);
const node *node_map(task *t, const node *n, const char *wanted);

/* For short forms. A list gives its items, NULL none, and anything else itself. Text stands for a map with one key. */
typedef LIST(const node) node_run;
node_run node_one_or_many(const node *n);
const node *node_as_map(task *t, const node *n, const char *key);

/* Fails with "KEY REASON" if the map has one of the keys. */
#define KEYS(...) ((const char *const[]){__VA_ARGS__, NULL})
void node_refuse_keys(task *t, const node *map, const char *const *keys, const char *reason);

typedef enum field_type {
    FIELD_TEXT,   /* const char * */
    FIELD_U32,    /* uint32_t, or an array of `count` */
    FIELD_U64,    /* uint64_t */
    FIELD_F32,    /* float, or an array of `count` */
    FIELD_F64,    /* double */
    FIELD_BOOL,   /* bool */
    FIELD_CHOICE, /* an enum or uint32_t, from `choices`, or an array of `count` */
    FIELD_FLAGS,  /* uint32_t, from a list of `choices` */
    FIELD_NODE,   /* const node *, to be read later; use it for a name that must be looked up */
    FIELD_RECORD, /* a struct, by `schema`; if absent, it has its defaults and its `at` is NULL */
    FIELD_LIST,   /* a LIST of structs, by `schema` */
} field_type;

typedef struct field {
    const char *key;
    field_type type;
    size_t offset;
    bool required;
    bool shown;           /* printed even when absent, as offloader does */
    bool broadcast;       /* one value may stand for all `count` */
    uint32_t count;       /* 0 for a single value */
    const char *fallback; /* the default, as it would be written, for each of `count`; otherwise zero */
    const choice *choices;
    const struct schema *schema;
} field;

/* A struct that a schema fills starts with `const node *at`, the map that it came from. */
typedef struct schema {
    const char *what; /* for messages: "a buffer" */
    size_t size;
    const field *fields; /* until {0} */
} schema;

/* SCHEMA(blas_schema, blas, "a BLAS", {KEY(blas, "Name", TEXT, name), .required = true}, ...); */
#define KEY(record, key, type, member) key, FIELD_##type, offsetof(record, member)
#define SCHEMA(name, ...) static PUBLIC_SCHEMA(name, __VA_ARGS__)
#define PUBLIC_SCHEMA(name, record, what, ...) \
    const schema name = {what, sizeof(record), (const field[]){__VA_ARGS__, {0}}}

/* An unknown or missing key is a failure. A NULL map gives the defaults. */
void schema_read(task *t, const schema *s, const node *map, void *record);

/* The two steps of schema_read, for a map whose keys are those of several schemas. */
#define SCHEMAS(...) ((const schema *const[]){__VA_ARGS__, NULL})
void schema_check_keys(task *t, const schema *const *schemas, const node *map);
void schema_read_fields(task *t, const schema *s, const node *map, void *record);

/* Reads a list of maps into a new array, with as many items as the list. */
void *schema_read_list(task *t, const schema *s, const node *list);

#endif
