/* Text as a YAML scalar, in quotes where it needs them, or as a JSON string. Both return the columns written. */
#ifndef CLI_OUTPUT_QUOTE_H
#define CLI_OUTPUT_QUOTE_H

#include <stdio.h>

int print_yaml_text(FILE *out, const char *text);
int print_json_text(FILE *out, const char *text);

#endif
