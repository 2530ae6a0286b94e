/* The macros that turn a row of an op table into a typed inline builder. Part of ir.h. */
#ifndef REFRACT_IR_BUILDERS_H
#define REFRACT_IR_BUILDERS_H

/* clang-format off */
#define RF_ALU_BUILDER(name, n, ...) \
    static inline rf_val rf_##name(rf_builder *b RF_PARAMS_##n(__VA_ARGS__)) \
    { \
        const rf_val operands[] = {__VA_ARGS__}; \
        return rf_build(b, RF_OP_##name, operands, n, NULL, 0, NULL); \
    }
#define RF_ALU_BUILDER_1(name) RF_ALU_BUILDER(name, 1, x)
#define RF_ALU_BUILDER_2(name) RF_ALU_BUILDER(name, 2, x, y)
#define RF_ALU_BUILDER_3(name) RF_ALU_BUILDER(name, 3, x, y, z)
#define RF_ALU_BUILDER_TO(name) \
    static inline rf_val rf_##name(rf_builder *b, rf_type type, rf_val x) \
    { \
        const uint32_t attrs[2] = {sizeof attrs, (uint32_t)type}; /* the start of an rf_attrs */ \
        return rf_build(b, RF_OP_##name, &x, 1, NULL, 0, (const rf_attrs *)(const void *)attrs); \
    }

#define RF_PARAMS_0()
#define RF_PARAMS_1(x) , rf_val x
#define RF_PARAMS_2(x, ...) , rf_val x RF_PARAMS_1(__VA_ARGS__)
#define RF_PARAMS_3(x, ...) , rf_val x RF_PARAMS_2(__VA_ARGS__)
#define RF_PARAMS_4(x, ...) , rf_val x RF_PARAMS_3(__VA_ARGS__)
#define RF_PARAMS_5(x, ...) , rf_val x RF_PARAMS_4(__VA_ARGS__)
#define RF_PARAMS_7(x, y, ...) , rf_val x, rf_val y RF_PARAMS_5(__VA_ARGS__)
#define RF_UNPACK(...) __VA_ARGS__

#define RF_FIXED_BUILDER(name, n, names) \
    static inline rf_val rf_##name(rf_builder *b RF_PARAMS_##n names, const rf_attrs *attrs) \
    { \
        const rf_val operands[] = {RF_NONE, RF_UNPACK names}; \
        return rf_build(b, (rf_op)RF_OP_##name, operands + 1, n, NULL, 0, attrs); \
    }
#define RF_LIST_BUILDER(name, n, names) \
    static inline rf_val rf_##name(rf_builder *b RF_PARAMS_##n names, const rf_val *values, uint32_t count, \
                                   const rf_attrs *attrs) \
    { \
        const rf_val operands[] = {RF_NONE, RF_UNPACK names}; \
        return rf_build(b, (rf_op)RF_OP_##name, operands + 1, n, values, count, attrs); \
    }

#define RF_BUILDER(name, form, names) RF_BUILDER_##form(name, names)
#define RF_BUILDER_NONE(name, names)
#define RF_BUILDER_0(name, names) RF_FIXED_BUILDER(name, 0, names)
#define RF_BUILDER_1(name, names) RF_FIXED_BUILDER(name, 1, names)
#define RF_BUILDER_2(name, names) RF_FIXED_BUILDER(name, 2, names)
#define RF_BUILDER_3(name, names) RF_FIXED_BUILDER(name, 3, names)
#define RF_BUILDER_4(name, names) RF_FIXED_BUILDER(name, 4, names)
#define RF_BUILDER_5(name, names) RF_FIXED_BUILDER(name, 5, names)
#define RF_BUILDER_0V(name, names) RF_LIST_BUILDER(name, 0, names)
#define RF_BUILDER_1V(name, names) RF_LIST_BUILDER(name, 1, names)
#define RF_BUILDER_2V(name, names) RF_LIST_BUILDER(name, 2, names)
#define RF_BUILDER_3V(name, names) RF_LIST_BUILDER(name, 3, names)
#define RF_BUILDER_5V(name, names) RF_LIST_BUILDER(name, 5, names)
#define RF_BUILDER_7V(name, names) RF_LIST_BUILDER(name, 7, names)
#define RF_BUILDER_TEX(name, names) \
    static inline rf_val rf_##name(rf_builder *b, const rf_tex_args *args, const rf_attrs *attrs) \
    { \
        return rf_build(b, (rf_op)RF_OP_##name, (const rf_val *)(const void *)args, sizeof *args / sizeof(rf_val), \
                        NULL, 0, attrs); \
    }
/* clang-format on */

#endif
