/* The names of one list of a pipeline file, sorted so that they can be looked up. */
#ifndef CLI_YAML_NAMES_H
#define CLI_YAML_NAMES_H

#include "yaml/schema.h"

typedef struct named {
    const char *name;
    const node *at;
    size_t index; /* in the order of names_add */
} named;

typedef LIST(named) name_list;

void names_add(task *t, name_list *list, const char *name, const node *at);

/* Returns an item that has the name of the one before it, or NULL. */
const named *names_sort(name_list *list);

/* Sorts, and fails on a name that is given twice. `plural` is such as "buffers". */
void names_complete(task *t, name_list *list, const char *plural);

/* Of a sorted list; NULL if it lacks the name. */
const named *names_look_up(const name_list *list, const char *name);

/* The index of a name in a sorted list; failing that, "MISSING 'name'" with the nearest name. */
size_t names_find(task *t, const name_list *list, const node *name, const char *missing);

#endif
