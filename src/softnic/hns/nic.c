/* SPDX-License-Identifier: BSD-3-Clause */
/* Joins the hns model to a port. */

#include "softnic/hns/model.h"

static void resume_qp(struct sn_stall *stall)
{
    struct sn_hns_qp *qp = tw_container_of(stall, struct sn_hns_qp, stall);

    sn_hns_qp_ring(qp, qp->sq_posted);
}

static void resume(struct sn_port *port)
{
    struct sn_qps *qps = &sn_hns_of(port)->qps;

    sn_qps_resume(qps, resume_qp);
    port->has_stalled_work = qps->stalled;
}

static const struct sn_model model = {
    .family = SN_HNS_FAMILY,
    .receive = sn_hns_receive,
    .resume = resume,
};

int sn_hns_open(struct sn_hns *nic, const struct sn_port_attr *attr, struct tw_error *error)
{
    memset(nic, 0, sizeof(*nic));
    return sn_port_open(&nic->port, &model, attr, error);
}

void sn_hns_close(struct sn_hns *nic)
{
    sn_port_close(&nic->port);
}
