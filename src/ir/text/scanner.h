/* Reads IR text a line at a time: marks, words, strings, constants and fields. Every failure names the line. */
#ifndef RF_IR_TEXT_SCANNER_H
#define RF_IR_TEXT_SCANNER_H

#include "ir/text/syntax.h"

/* A copy is a bookmark. */
typedef struct ir_scanner {
    rf_job *job;
    const char *at, *end;
    uint32_t line;
} ir_scanner;

/* The arguments for a "%.*s" that quotes input in a message. */
#define IR_QUOTED(word) (int)RF_MIN((word).length, (size_t)60), (word).at

_Noreturn void ir_scan_fail(const ir_scanner *s, const char *format, ...) RF_PRINTF(2, 3);
_Noreturn void ir_scan_expected(ir_scanner *s, const char *what);

/* The next character that is no blank; '\n' at a comment or at the end of the line or text. */
char ir_peek(ir_scanner *s);

/* Passes over empty lines and comments. False at the end of the text. */
bool ir_find_line(ir_scanner *s);
void ir_skip_line(ir_scanner *s);

/* Fails unless the line is used up, then finds the next. */
void ir_end_line(ir_scanner *s);

bool ir_accept(ir_scanner *s, char mark);
void ir_expect(ir_scanner *s, char mark);
bool ir_accept_word(ir_scanner *s, const char *word);
ir_word ir_scan_word(ir_scanner *s, const char *what);
uint32_t ir_scan_number(ir_scanner *s);
char *ir_scan_string(ir_scanner *s);
rf_type ir_scan_type(ir_scanner *s);

bool ir_at_constant(ir_scanner *s);
uint64_t ir_scan_constant(ir_scanner *s, rf_type *type);

/* The value that a word names in an enumeration, or the position of its bit in flags; -1 if there is none. */
int ir_find_value(const ir_field *field, ir_word word);

/* Reads what follows a field's name. */
void ir_scan_field(ir_scanner *s, const ir_field *field, void *owner);

/* Reads fields to the end of the line or a '{'. With `name`, there is one more: name="text". */
void ir_scan_fields(ir_scanner *s, const ir_field *fields, void *owner, const char **name);

#endif
