# SPDX-License-Identifier: BSD-3-Clause
# Debian 13, whose UCX has its assertions on. There the stack `ompi4` is Open MPI 5.0.
# shellcheck shell=bash

grep -qs '^13\.' /etc/debian_version || return 0

for family in soft-mlx5 soft-mlx4 soft-hns; do
    keys=(device="$family" full=y limit=180)
    [[ $family == soft-mlx5 ]] || keys+=(holds=0)

    row run_semantics "${keys[@]}"
    row run_semantics "${keys[@]}" stack=mpich
    row run_semantics "${keys[@]}" via=mtl
done
for route in stack=ompi4 stack=mpich via=mtl; do
    row run_offload $route full=y limit=180
done
