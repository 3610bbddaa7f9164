#!/bin/bash
# usage: zfs.sh 2.1|2.3
# Builds Debian's OpenZFS for the guest's Linux 6.1, and prints the directory that holds it. That has
# the modules in modules/, and the programs in usr/. Nothing is installed on this machine.
# The first use takes some minutes. Its result is kept in ~/.cache/statspool/zfs.
set -euo pipefail

declare -A SUITES=([2.1]=bookworm [2.3]=bookworm-backports)
declare -A LIBRARIES=([2.1]="libzfs4linux libzpool5linux" [2.3]="libzfs6linux libzpool6linux")

release=$1
headers=$(apt-cache depends linux-headers-amd64 | awk '/Depends:/ && !found++ { print $2 }')
work=${XDG_CACHE_HOME:-$HOME/.cache}/statspool/zfs
result=$work/$release-${headers#linux-headers-}
mkdir -p "$work"
exec {lock}>"$result.lock"
flock "$lock"

# unpack DIRECTORY PACKAGE...
unpack() {
    local directory=$1 name

    shift
    mkdir -p "$directory"/usr/{bin,sbin,lib}
    for name in bin sbin lib; do ln -sfn "usr/$name" "$directory/$name"; done
    apt-get -qq -o APT::Sandbox::User="$(id -un)" download "$@"
    for name in *.deb; do
        dpkg-deb --fsys-tarfile "$name" | tar -xC "$directory" --keep-directory-symlink
        rm "$name"
    done
}

# ZFS is in Debian's contrib, which apt reads from this machine's mirror with lists of its own.
use_contrib() {
    local mirror

    # shellcheck disable=SC2016
    mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
    mkdir lists cache
    echo "deb $mirror ${SUITES[$release]} contrib" >sources.list
    printf '%s "%s";\n' Dir::Etc::SourceList "$PWD/sources.list" Dir::Etc::SourceParts - \
        Dir::State::Lists "$PWD/lists" Dir::Cache "$PWD/cache" APT::Sandbox::User "$(id -un)" >apt.conf
    export APT_CONFIG=$PWD/apt.conf
    apt-get -qq update
}

build() {
    local top=$PWD

    unpack tree "$headers" "${headers%-amd64}-common" linux-kbuild-6.1
    sed -i "s|/usr/src/|$top/tree/usr/src/|" "tree/usr/src/$headers/Makefile"
    use_contrib
    unpack tree zfs-dkms
    # shellcheck disable=SC2086
    unpack new zfsutils-linux libnvpair3linux libuutil3linux ${LIBRARIES[$release]}
    cd tree/usr/src/zfs-*
    # Debugging information would double the time.
    export KCFLAGS=-g0
    ./configure --quiet --with-config=kernel --disable-dependency-tracking \
        --with-linux="$top/tree/usr/src/${headers%-amd64}-common" \
        --with-linux-obj="$top/tree/usr/src/$headers"
    make --silent --jobs "$(nproc)" -C module CONFIG_DEBUG_INFO_BTF_MODULES=
    mkdir "$top/new/modules"
    find module -name '*.ko' -exec cp {} "$top/new/modules" ';'
    mv "$top/new" "$result"
}

if [[ ! -d $result ]]; then
    rm -rf "$result.build"
    mkdir "$result.build"
    cd "$result.build"
    (build) >&2
    rm -rf "$result.build"
fi
echo "$result"
