/* What the printer and the parser of IR text share: the fields of declarations, and the spelling of values. */
#ifndef RF_IR_TEXT_SYNTAX_H
#define RF_IR_TEXT_SYNTAX_H

#include "base/map.h"
#include "ir/text/text.h"

#define IR_TEXT_MAGIC "refract-ir"
enum { IR_TEXT_VERSION = 1 };

/* How a field is written. All but a FLAG are held in 32 bits. */
typedef enum ir_form {
    IR_FORM_NUMBER,
    IR_FORM_SIGNED,
    IR_FORM_FLOAT,
    IR_FORM_TRIPLE, /* three numbers */
    IR_FORM_FLAG,   /* a bool, written as its name alone */
    IR_FORM_WORDS,  /* named by `words`, as in attrs.def */
    IR_FORM_TYPE,
    IR_FORM_KIND,
    IR_FORM_STAGE,
    IR_FORM_OP,
    IR_FORM_SYSVAL,
} ir_form;

/* "name=value" for one member of a struct. A list of these ends with a NULL name. */
typedef struct ir_field {
    const char *name;
    size_t offset;
    ir_form form;
    bool required;
    uint32_t usual; /* the value that goes without saying */
    const char *words;
} ir_field;

extern const ir_field ir_binding_fields[], ir_member_fields[], ir_bit_field_fields[], ir_variable_fields[],
    ir_function_fields[], ir_entry_fields[], ir_element_fields[];

/* Appends " name=value" for each field that does not have its usual value. */
void ir_print_fields(rf_job *job, rf_text *text, const ir_field *fields, const void *owner);

/* An attribute, as a field of an array of IR_ATTR_COUNT words. */
ir_field ir_attr_field(unsigned attr);

typedef struct ir_word {
    const char *at;
    size_t length;
} ir_word;

bool ir_word_is(ir_word word, const char *text);

/* A word's key in a map that holds several kinds of name. */
static inline uint64_t ir_word_key(ir_word word, unsigned kind)
{
    return rf_hash_step(rf_hash_bytes(0, word.at, word.length), kind);
}

/* The name of value `n` of an enumeration, or of bit `n` of flags. Its length is 0 if there is none. */
ir_word ir_value_name(const ir_field *field, uint32_t n);
bool ir_is_flag_set(const ir_field *field);

/* The things that an @symbol can name. Each kind has its own symbols. */
typedef enum ir_symbol_kind {
    IR_SYMBOL_FILE,
    IR_SYMBOL_BINDING,
    IR_SYMBOL_VARIABLE,
    IR_SYMBOL_FUNCTION,
    IR_SYMBOL_TABLE,
    IR_SYMBOL_NONE
} ir_symbol_kind;

extern const char *const ir_symbol_keywords[IR_SYMBOL_NONE];
extern const char *const ir_signature_keywords[3];

/* What the op's `index` attribute names. */
ir_symbol_kind ir_symbol_of(unsigned op);

static inline bool ir_is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static inline bool ir_is_name_character(char c)
{
    return ir_is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || c == '.' || c == '$';
}

/* Decimal floats, whatever the locale. The reader is false for what is no decimal number or overflows the type. The
 * writer gives the fewest digits that read back exactly, and hexadecimal bits for infinities and NaNs. */
enum { IR_FLOAT_TEXT_SIZE = 40 };
bool ir_read_float(ir_word text, rf_type type, uint64_t *bits);
void ir_write_float(char text[IR_FLOAT_TEXT_SIZE], rf_type type, uint64_t bits);

#endif
