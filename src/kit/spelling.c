/* Guesses at misspelt names, by edit distance. */
#include <refract/kit.h>

#include <ctype.h>
#include <string.h>

enum { LONGEST_GUESS = 64 };

/* Levenshtein's distance, blind to letter case. */
static size_t edit_distance(const char *a, const char *b)
{
    size_t row[LONGEST_GUESS + 1], length = strlen(b);
    if (length > LONGEST_GUESS || strlen(a) > LONGEST_GUESS)
        return SIZE_MAX;
    for (size_t j = 0; j <= length; j++)
        row[j] = j;
    for (; *a; a++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= length; j++) {
            size_t replace = diagonal + (tolower((unsigned char)*a) != tolower((unsigned char)b[j - 1]));
            size_t skip = (row[j] < row[j - 1] ? row[j] : row[j - 1]) + 1;
            diagonal = row[j];
            row[j] = replace < skip ? replace : skip;
        }
    }
    return row[length];
}

void rf_spelling_offer(rf_spelling *s, const char *name)
{
    if (!s || !s->word || !name)
        return;
    size_t distance = edit_distance(s->word, name), length = strlen(s->word);
    bool overlaps = length >= 4 && strlen(name) >= 4 && (strcasestr(name, s->word) || strcasestr(s->word, name));
    bool near = distance <= (length + 2) / 3 && distance < length;
    if ((near || overlaps) && (!s->best || distance < s->distance)) {
        s->best = name;
        s->distance = distance;
    }
}
