/* SPDX-License-Identifier: BSD-3-Clause */
/* Stands for libuct and libucp of UCX 1.99.2, with no components. */
#include <ucp/api/ucp.h>
#include <uct/api/uct.h>

void ucp_get_version(unsigned *major_version, unsigned *minor_version, unsigned *release_number)
{
    *major_version = 1;
    *minor_version = 99;
    *release_number = 2;
}

const char *ucp_get_version_string(void)
{
    return "1.99.2";
}

ucs_status_t uct_query_components(uct_component_h **components_p, unsigned *num_components_p)
{
    *components_p = NULL;
    *num_components_p = 0;
    return UCS_OK;
}

void uct_release_component_list(uct_component_h *components)
{
    (void)components;
}
