/* The kernels of a host that was built with our op/avx. That component has the parameters. */
#include "ompi/avxplus/plugin/op.h"

void avxplus_register_kernels(void) {}

avxplus_kernels_t avxplus_open_kernels(bool is_enabled)
{
    const op_avx_component_t *found = avxplus_find_op_component(OP_AVX_TAG);
    if (!found) {
        return (avxplus_kernels_t){0};
    }
    /* A negative priority turns a component off. */
    int just_above = found->priority < 0 ? found->priority : found->priority + 1;
    return (avxplus_kernels_t){&found->choice, found->fill_module, just_above, true};
}
