/* The `convert` op as plain arithmetic. Part of pass_lower_maths. */
#ifndef RF_PASSES_CONVERT_H
#define RF_PASSES_CONVERT_H

#include "ir/builder.h"

rf_val pass_build_convert(rf_builder *b, const ir_inst *in, rf_val x);

#endif
