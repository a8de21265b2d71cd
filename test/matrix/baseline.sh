# SPDX-License-Identifier: BSD-3-Clause
# The MPI tests on UCX's own shared memory: a failure here lies in the test, not in Tagwire.
# shellcheck shell=bash

for stack in "${STACKS[@]}"; do
    mpi_rows stack="$stack" launcher=launch_stock env=UCX_TLS=sm,self judge=true overlap=n full=y
done
