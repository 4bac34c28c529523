/* `record_function` ranges and operators, through the callbacks that PyTorch's profiler uses. */
#pragma once

/* NULL outside one, or if they are not recorded. */
const char *wc_torch_get_operator(void);
