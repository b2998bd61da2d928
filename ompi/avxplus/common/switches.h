/* Reads a component's "enable" parameter whether or not that component is loaded, on any host. */
#ifndef AVXPLUS_SWITCHES_H
#define AVXPLUS_SWITCHES_H

#include "ompi/avxplus/common/host.h"

#include "opal/mca/base/mca_base_var.h"

static inline bool avxplus_read_switch(const char *framework, const char *component, bool usual)
{
    const bool *known = NULL;
    int index = mca_base_var_find("ompi", framework, component, "enable");
    if (index >= 0 && mca_base_var_get_value(index, &known, NULL, NULL) == 0 && known) {
        return *known;
    }
    bool value = usual;
    index =
        mca_base_var_register("ompi", framework, component, "enable", NULL, MCA_BASE_VAR_TYPE_BOOL,
                              NULL, 0, 0, OPAL_INFO_LVL_1, MCA_BASE_VAR_SCOPE_READONLY, &value);
    if (index >= 0) {
        mca_base_var_deregister(index);
    }
    return value;
}

static inline bool avxplus_determinism_is_asked(void)
{
    return avxplus_read_switch("coll", "ordered", false);
}

#endif
