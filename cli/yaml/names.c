#include "yaml/names.h"
#include "common/spelling.h"

#include <stdlib.h>
#include <string.h>

void names_add(task *t, name_list *list, const char *name, const node *at)
{
    named item = {name, at, list->count};
    *APPEND(t, *list) = item;
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(((const named *)a)->name, ((const named *)b)->name);
}

static int compare_items(const void *a, const void *b)
{
    const named *x = a, *y = b;
    int order = compare_names(x, y);
    return order ? order : (x->index > y->index) - (x->index < y->index);
}

const named *names_sort(name_list *list)
{
    if (list->count)
        qsort(list->items, list->count, sizeof(named), compare_items);
    for (size_t i = 1; i < list->count; i++)
        if (!compare_names(&list->items[i - 1], &list->items[i]))
            return &list->items[i];
    return NULL;
}

void names_complete(task *t, name_list *list, const char *plural)
{
    const named *again = names_sort(list);
    if (again)
        fail_at(t, again->at, "there are two %s called '%s'; the first is on line %u", plural, again->name,
                again[-1].at->line);
}

const named *names_look_up(const name_list *list, const char *name)
{
    return list->count ? bsearch(&(named){name}, list->items, list->count, sizeof(named), compare_names) : NULL;
}

size_t names_find(task *t, const name_list *list, const node *name, const char *missing)
{
    const named *found = names_look_up(list, node_text(t, name));
    if (found)
        return found->index;
    rf_spelling guess = {name->text};
    FOR_EACH (item, *list)
        rf_spelling_offer(&guess, item->name);
    fail_at(t, name, "%s '%s'%s", missing, name->text, spelling_hint(t, &guess));
}
