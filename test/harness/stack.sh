# SPDX-License-Identifier: BSD-3-Clause
# The MPI stacks, and how a row's command is compiled and launched on them.
# shellcheck shell=bash disable=SC2034,SC2154 # variables are shared with row.sh

readonly STACKS=(ompi4 mpich ompi5 mpich5)

# conda_enter PREFIX: a conda environment, whose MPI runs on the build for conda-forge's UCX.
conda_enter()
{
    build=$conda_build
    export PATH=$1/bin:$PATH
    export C_INCLUDE_PATH=$1/include # as system headers: UCX's fail -Wextra
}

# Sets $build, $mpicc and $mpirun for $stack, and puts its `tagwire` and UCX tools on the PATH.
# $mpi_release is the stack's name, but ompi5 where the system's Open MPI is 5, as on Debian 13.
stack_enter()
{
    export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
    mpi_release=$stack
    case $stack in
    ompi4)
        build=$debian_build mpicc=mpicc.openmpi mpirun=(mpirun.openmpi --oversubscribe)
        [[ $($mpicc --showme:version 2>&1) != *"Open MPI 5."* ]] || mpi_release=ompi5
        ;;
    mpich) build=$debian_build mpicc=mpicc.mpich mpirun=(mpirun.mpich) ;;
    ompi5)
        [[ $conda_prefix ]] || skip "no --conda-prefix given"
        conda_enter "$conda_prefix"
        mpicc=mpicc mpirun=(mpirun --oversubscribe)
        export OMPI_CC=gcc
        export OMPI_MCA_btl=^ofi # unused here, and it takes a second to open
        ;;
    mpich5)
        [[ $mpich5_prefix ]] || skip "no --mpich5-prefix given"
        conda_enter "$mpich5_prefix"
        mpicc=mpicc mpirun=(mpirun)
        export MPICH_CC=gcc LD_RUN_PATH=$mpich5_prefix/lib # this mpicc sets no run path
        ;;
    *) fail "unknown stack '$stack'" ;;
    esac
    [[ $build ]] || skip "no --debian build given"
    PATH=$build:$PATH
    mpirun+=(-n "$ranks")
}

# compile COMPILER PROGRAM FILE... [-lLIBRARY]...: builds PROGRAM, unless it is newer than all.
compile()
{
    local compiler=$1 program=$2 file stale='' sources=()

    for file in "${@:3}"; do
        [[ $program -nt $file ]] || stale=y
        [[ $file == *.h ]] || sources+=("$file")
    done
    [[ $stale ]] || return 0
    mkdir -p "$(dirname "$program")"
    "$compiler" -std=gnu11 -D_GNU_SOURCE -O2 -g -Wall -Wextra -Wshadow -Wmissing-prototypes \
        -Werror -iquote "$test_dir/.." "${cflags[@]}" -o "$program" "${sources[@]}" ||
        fail "cannot compile $program"
}

# A launcher sets $launch, the words that go before mpirun or a UCX program.
launch_plain()
{
    read -ra launch <<<"env ${thresh:+UCX_TM_THRESH=$thresh} $env $wrap"
}

launch_tagwire()
{
    local env="${list:+UCX_TAGWIRE_TM_LIST_SIZE=$list} $env"

    launch_plain
    launch+=(tagwire run --device "$device" --via "$via" --stats)
}

# UCX's own transports: the row names them with env=UCX_TLS=...
launch_stock()
{
    local env="OMPI_MCA_pml=ucx OMPI_MCA_pml_ucx_tls=any OMPI_MCA_pml_ucx_devices=any $env"

    launch_plain
}
