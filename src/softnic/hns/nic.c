/* SPDX-License-Identifier: BSD-3-Clause */
/* Joins the hns model to a port. */

#include "softnic/hns/model.h"

static const struct sn_model model = {
    .family = SN_HNS_FAMILY,
    .receive = sn_hns_receive,
};

int sn_hns_open(struct sn_hns *nic, const struct sn_port_attr *attr, struct tw_error *error)
{
    memset(nic, 0, sizeof(*nic));
    return sn_port_open(&nic->port, &model, attr, error);
}
