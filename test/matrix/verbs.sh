# SPDX-License-Identifier: BSD-3-Clause
# The hardware path under UCP: Tagwire on the stock libmlx5, on an emulated ConnectX.
# shellcheck shell=bash disable=SC2154 # variables are shared with row.sh

# connectx_rows LABEL OPTIONS TAGS [KEY=VALUE]...
connectx_rows()
{
    mpi_rows device=mlx5_0:1 label="$1" wrap="tagwire emulate mlx5 --strict $2" holds="$3" \
        limit=120 "${@:4}"
}

connectx_rows devx '' 127 stack=ompi4
connectx_rows no-devx '--without devx' 0 stack=mpich
connectx_rows roce '--link roce' 127 stack=ompi5 thresh=0
connectx_rows roce-no-devx '--link roce --without devx' 0 stack=ompi4 ranks=4 full=y

run_cross_compile()
{
    command -v aarch64-linux-gnu-gcc || skip "there is no aarch64-linux-gnu-gcc"
    run_limited make -s -C "$build" cross-compile
}

row run_cross_compile label=arm64 launcher=launch_plain limit=120
