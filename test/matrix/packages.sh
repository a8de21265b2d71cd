# SPDX-License-Identifier: BSD-3-Clause
# The three ways to install Tagwire. Each ends in a job by an ordinary user, with the source gone.
# shellcheck shell=bash disable=SC2154 # variables are shared with row.sh

readonly QUICK_BUILD=(--quiet --disable-lto --disable-dependency-tracking CFLAGS=-O0)

# For needs=: moves to a new $home outside the checkout. Root goes on as nobody.
enter_home()
{
    local switch_user=()

    home=$(mktemp -d) && cd "$home" || exit
    trap 'jobs -p | xargs -r kill 2>/dev/null; rm -rf "$home"' EXIT
    ((EUID != 0)) || switch_user=(setpriv --reuid=nobody --regid=nogroup --clear-groups)
    user=("${switch_user[@]}" env -i PATH=/usr/sbin:/usr/bin:/sbin:/bin HOME="$home" TMPDIR="$home")
}

as_user()
{
    ((EUID != 0)) || chown -R nobody:nogroup "$home"
    run_limited "${user[@]}" "$@"
}

unpack_tarball()
{
    local version

    version=$(sed -n 's/^VERSION = //p' "$build/Makefile")
    run_limited make -s -C "$build" dist
    mkdir "$1" && tar -xzf "$build/tagwire-$version.tar.gz" --strip-components=1 -C "$1"
}

# install_from DIRECTORY: builds in that source tree, and installs under $home/prefix.
install_from()
{
    as_user env -C "$1" ./configure --prefix="$home/prefix" "${QUICK_BUILD[@]}"
    as_user make -s -C "$1" -j"$(nproc)" install
}

# try_installation PREFIX: the installed example on both routes, and the emulator's data files.
try_installation()
{
    local tagwire=$1/bin/tagwire route

    [[ -d $1/share/man/man1 && -f $1/share/doc/tagwire/docs/use.md ]] || fail "the manual is missing"
    as_user "$mpicc" -o ring "$1/share/doc/tagwire/examples/ring.c"
    for route in ucx mtl; do
        as_user "$tagwire" run --via $route --stats "${mpirun[@]}" ./ring
    done
    (($(grep -ac '^ring: 2 ranks passed' "$log") == 2)) || fail "a job did not report"
    ranks=4 nonzero='nic_matched rndv_offloaded' "$judge"
    as_user "$tagwire" emulate mlx5 "$tagwire" info
    grep -aq '^mlx5_0:1' "$log" || fail "the emulated device is missing"
}

run_tarball()
{
    unpack_tarball source
    install_from source
    mv source elsewhere
    try_installation "$home/prefix"

    # shellcheck disable=SC2016 # the inner shell expands it
    as_user bash -ec '. /usr/share/modules/init/bash; module use "$HOME/prefix/share/modulefiles"
        module load tagwire; tagwire --version; test -f "$(man -w tagwire)"
        module unload tagwire; ! command -v tagwire'

    mv elsewhere source
    as_user make -s -C source uninstall
    ! find prefix ! -type d -o -name 'tagwire*' | grep . || fail "make uninstall left files"
}

run_clone()
{
    [[ -e $test_dir/../.git ]] || skip "this tree is not a git checkout"
    run_limited git clone --quiet "file://$(dirname "$test_dir")" source
    as_user env -C source ./autogen.sh
    install_from source
    rm -rf source
    try_installation "$home/prefix"
}

# dpkg installs into a root of the test's own, and apt says whether this system has the rest.
run_deb()
{
    local dpkg=(dpkg --root="$home/root" --log=dpkg.log --force-not-root --force-depends)

    unpack_tarball source
    as_user env -C source ./configure --quiet
    as_user DEB_BUILD_OPTIONS='noopt nocheck' make -s -C source deb
    mv source/deb/tagwire_*.deb tagwire.deb
    rm -rf source
    [[ $(dpkg-deb --field tagwire.deb Depends) == *'libucx0 (<< 1.'* ]] ||
        fail "the package would stay across an upgrade of UCX"
    as_user apt-get install --simulate ./tagwire.deb

    mkdir -p root/var/lib/dpkg
    as_user "${dpkg[@]}" --install tagwire.deb
    try_installation "$home/root/usr"
    as_user "${dpkg[@]}" --purge tagwire
    [[ ! -e root/usr ]] || fail "purging left files"
}

run_dist_is_whole()
{
    [[ -e $test_dir/../.git ]] || skip "this tree is not a git checkout"
    unpack_tarball source
    git -C "$test_dir/.." ls-files ':!.*' | (cd source && xargs ls -d >/dev/null) ||
        fail "the tarball lacks files of the repository"
}

row run_dist_is_whole full=y limit=300
# Each is a build of its own, so they run only by name: `make check-packages`.
if [[ $only == *packages* ]]; then
    for way in tarball clone deb; do
        row run_$way needs=enter_home full=y limit=900
    done
fi
