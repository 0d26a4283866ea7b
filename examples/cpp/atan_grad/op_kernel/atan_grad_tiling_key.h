// The kernel's template arguments, and the combinations of them that are compiled.
#pragma once

#include "ascendc/host_api/tiling/template_argument.h"

ASCENDC_TPL_ARGS_DECL(AtanGrad, ASCENDC_TPL_DATATYPE_DECL(T, C_DT_FLOAT, C_DT_FLOAT16, C_DT_BF16),
                      ASCENDC_TPL_BOOL_DECL(BUFFER_MODE, 0, 1));

ASCENDC_TPL_SEL(ASCENDC_TPL_ARGS_SEL(ASCENDC_TPL_DATATYPE_SEL(T, C_DT_FLOAT, C_DT_FLOAT16, C_DT_BF16),
                                     ASCENDC_TPL_BOOL_SEL(BUFFER_MODE, 0, 1)));
