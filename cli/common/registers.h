/* Registers as HLSL writes them. */
#ifndef CLI_COMMON_REGISTERS_H
#define CLI_COMMON_REGISTERS_H

#include <refract/shader.h>

static inline char register_letter(rf_class reg_class)
{
    return "tubs"[reg_class];
}

#endif
