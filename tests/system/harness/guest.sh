#!/bin/bash
# Runs a shell script as root on Debian's kernel, in an emulated storage node with no network to
# the outside. Prints the script's output and returns its status, or 125 if it did not finish.
#
#     guest.sh [-k 5.10|6.1|6.12] [-s SCRATCH] [-t SECONDS] SCRIPT [QEMU_ARGUMENT...]
#
# `contrib/install-packages guest` installs the emulator. The kernel and the storage tools are not
# installed, but unpacked into ~/.cache/statspool/guest on first use.
# The guest sees this machine's files, but what it writes is lost, except in /scratch, which is
# SCRATCH. It has udev, cgroup v2, NICs eth0 and eth1 on one hub, and these empty 1 GiB drives:
#     $NVME0 $NVME1   NVMe               $NVME_SHARED      one namespace behind two controllers
#     $SCSI0 $SCSI1   SCSI               $PATH_A $PATH_B   two SCSI paths to one disk
#     $SATA           SATA, with SMART
set -euo pipefail
PATH=$PATH:/usr/sbin:/sbin

TOOLS="udev lvm2 thin-provisioning-tools mdadm multipath-tools cryptsetup-bin nvme-cli
       smartmontools sg3-utils nfs-kernel-server open-iscsi iproute2 ibverbs-utils
       ibverbs-providers rdmacm-utils e2fsprogs xfsprogs btrfs-progs fio sysstat systemd procps"

declare -A KERNELS=([5.10]=linux-image-amd64 [6.1]=linux-image-amd64 [6.12]=linux-image-6.12-amd64)

# Kernel options. With fixed addresses, the emulator translates each program and library only once.
SAVES_TIME="mitigations=off cryptomgr.notests norandmaps init_on_alloc=0 audit=0"

kernel=6.1 scratch='' limit=300
while getopts k:s:t: option; do
    case $option in
    k) kernel=$OPTARG ;;
    s) scratch=$OPTARG ;;
    t) limit=$OPTARG ;;
    *) exit 125 ;;
    esac
done
shift $((OPTIND - 1))
if [[ ! -f ${1-} || ! -v KERNELS[$kernel] ]]; then
    sed -n '5s/^# */usage: /p' "$0" >&2
    exit 125
fi
script=$1
shift
run=$(mktemp -d)
trap 'rm -rf "$run"' EXIT
trap 'exit 125' ERR
work=${XDG_CACHE_HOME:-$HOME/.cache}/statspool/guest
scratch=$(realpath -m "${scratch:-$run/scratch}")
mkdir -p "$work" "$scratch"
exec {lock}>"$work/lock"
flock "$lock"

# unpack LAYER PACKAGE...: makes a directory that can be laid over a root with a merged /usr.
unpack() {
    local layer=$work/$1 new=$work/$1.new name
    shift
    rm -rf "$new" "$run/debs"
    mkdir -p "$run/debs" "$new"/usr/{bin,sbin,lib}
    for name in bin sbin lib; do ln -s "usr/$name" "$new/$name"; done
    [ $# = 0 ] || (cd "$run/debs" && apt-get -qq -o APT::Sandbox::User="$(id -un)" download "$@")
    for name in "$run"/debs/*.deb; do
        [ ! -f "$name" ] || dpkg-deb --fsys-tarfile "$name" | tar -xC "$new" --keep-directory-symlink
    done
    [ ! -d "$new/boot" ] || depmod -b "$new" "$(ls "$new/lib/modules")"
    mv "$new" "$layer"
}
# Linux 5.10 is in Debian 11, which apt reads from this machine's mirror with lists of its own.
if [ "$kernel" = 5.10 ]; then
    # shellcheck disable=SC2016
    mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
    mkdir -p "$work"/bullseye/{lists,cache}
    echo "deb $mirror bullseye main" >"$work/bullseye/sources.list"
    printf '%s "%s";\n' Dir::Etc::SourceList "$work/bullseye/sources.list" Dir::Etc::SourceParts - \
        Dir::State::Lists "$work/bullseye/lists" Dir::Cache "$work/bullseye/cache" \
        APT::Sandbox::User "$(id -un)" >"$run/apt.conf"
    export APT_CONFIG=$run/apt.conf
    apt-get -qq update
fi
package=$(apt-cache depends "${KERNELS[$kernel]}" | awk '/Depends:/ && !found++ { print $2 }')
tools=tools-$(cksum <<<"$TOOLS" | cut -d ' ' -f 1)
[ -d "$work/$package" ] || unpack "$package" "$package"
[ "$kernel" != 5.10 ] || unset APT_CONFIG
# shellcheck disable=SC2046,SC2086
[ -d "$work/$tools" ] || unpack "$tools" $(apt-get -s --no-install-recommends install $TOOLS |
    awk '/^Inst/ { print $2 }')
exec {lock}>&-
version=$(ls "$work/$package/lib/modules")

# The initramfs only mounts the shared directories, and hands over to /run/start.
mkdir -p "$run"/initramfs/{bin,modules,host,layers,memory,new}
cp "$(command -v busybox)" "$run/initramfs/bin/"
cp "$script" "$run/initramfs/script"
modprobe -d "$work/$package" -S "$version" -a --show-depends virtio_pci 9pnet_virtio 9p overlay |
    awk '$1 == "insmod" && !seen[$2]++ { print 100 + NR, $2 }' |
    while read -r order file; do xz -dcf "$file" >"$run/initramfs/modules/$order"; done
cat >"$run/initramfs/init" <<END
#!/bin/busybox sh
set -e
/bin/busybox --install -s /bin
for module in /modules/*; do insmod \$module; done
for tag in host layers; do mount -t 9p -o ro,trans=virtio,msize=512000,cache=loose \$tag /\$tag; done
mount -t tmpfs memory /memory
mkdir /memory/upper /memory/staging
mount -t overlay root /new \
    -o lowerdir=/layers/$package:/layers/$tools:/host,upperdir=/memory/upper,workdir=/memory/staging
mkdir -p /new/scratch
mount -t 9p -o trans=virtio,msize=512000 scratch /new/scratch
mount -t tmpfs -o mode=755 run /new/run
cp /start /script /bin/busybox /new/run/
exec switch_root /new /bin/sh /run/start
END
cat >"$run/initramfs/start" <<'END'
export PATH=/usr/sbin:/usr/bin HOME=/root
mount -t proc proc /proc
mount -t sysfs sys /sys
mount -t devtmpfs dev /dev
mount -t cgroup2 cgroup /sys/fs/cgroup
ln -s /proc/self/fd /dev/fd
echo +cpu +cpuset +io +memory +pids >/sys/fs/cgroup/cgroup.subtree_control
# Only the rules that name drives and volumes. The others start programs, which is slow here, and
# would read each device after it is written.
mkdir /run/rules
(cd /lib/udev/rules.d &&
    cp 50-udev-default.* 55-dm.* 56-lvm.* 60-persistent-storage.* 95-dm-notify.* /run/rules)
mount --bind /run/rules /lib/udev/rules.d
/lib/systemd/systemd-udevd --daemon
modprobe -a nvme sd_mod virtio_scsi ahci e1000 virtio_net dm_mod
hostname guest
ip link set lo up
id=/dev/disk/by-id
for pair in NVME0=nvme-QEMU_NVMe_Ctrl_NVME0 NVME1=nvme-QEMU_NVMe_Ctrl_NVME1 \
    NVME_SHARED=nvme-QEMU_NVMe_Ctrl_SHARED SATA=ata-QEMU_HARDDISK_SATA0; do
    udevadm wait -t 60 "$id/${pair#*=}" && export "${pair%=*}=$(readlink -f "$id/${pair#*=}")"
done
udevadm settle
target=0
for name in SCSI0 SCSI1 PATH_A PATH_B; do
    export "$name=/dev/$(ls /sys/bus/virtio/devices/*/host*/target*:0:$target/*/block)"
    target=$((target + 1))
done
cd /scratch
stty -F /dev/ttyS1 raw
bash /run/script </dev/null >/dev/ttyS1 2>&1
echo $? >/dev/ttyS2
stty -F /dev/ttyS1 raw # waits for the output to drain
/run/busybox poweroff -nf
END
chmod +x "$run/initramfs/init"
(cd "$run/initramfs" && find . | cpio --quiet -oH newc) >"$run/initrd"

devices=()
# drive NAME FILE DEVICE: an emulated drive on a sparse file.
drive() {
    truncate -s 1G "$run/$2.img"
    devices+=(-drive "id=$1,file=$run/$2.img,format=raw,if=none,cache=unsafe,discard=unmap,file.locking=off"
              -device "$3,drive=$1")
}
drive nvme0 nvme0 nvme,serial=NVME0
drive nvme1 nvme1 nvme,serial=NVME1
devices+=(-device "nvme-subsys,id=shared,nqn=shared" -device "nvme,serial=SHARED,subsys=shared"
          -device "nvme,serial=SHARED,subsys=shared,id=second" -device virtio-scsi-pci)
drive ns ns nvme-ns,bus=second,shared=on,uuid=00000000-0000-4000-8000-000000000001
drive scsi0 scsi0 scsi-hd,scsi-id=0,serial=SCSI0,wwn=0x5000000000000001
drive scsi1 scsi1 scsi-hd,scsi-id=1,serial=SCSI1,wwn=0x5000000000000002,rotation_rate=1
drive path_a paths scsi-hd,scsi-id=2,serial=PATHS,wwn=0x5000000000000003
drive path_b paths scsi-hd,scsi-id=3,serial=PATHS,wwn=0x5000000000000003
drive sata sata ide-hd,bus=ide.0,serial=SATA0

share=local,security_model=none,multidevs=remap
timeout --foreground "$limit" qemu-system-x86_64 -nodefaults -display none -no-reboot \
    -machine q35 -accel tcg -cpu max,la57=off -smp 2 -m 2G \
    -kernel "$work/$package/boot/vmlinuz-$version" -initrd "$run/initrd" \
    -append "console=ttyS0 loglevel=5 panic=-1 $SAVES_TIME" \
    -serial "file:$run/console.log" -serial stdio -serial "file:$run/status" \
    -virtfs "$share,mount_tag=host,path=/,readonly=on" \
    -virtfs "$share,mount_tag=layers,path=$work,readonly=on" \
    -virtfs "$share,mount_tag=scratch,path=$scratch" \
    -netdev hubport,id=port0,hubid=0 -device e1000,netdev=port0,romfile= \
    -netdev hubport,id=port1,hubid=0 -device virtio-net-pci,netdev=port1,romfile= \
    "${devices[@]}" "$@" </dev/null 2>"$run/qemu.log" || true

if ! status=$(grep -so '[0-9]\+' "$run/status"); then
    echo "guest.sh: the script did not finish. The emulator and the console last said:" >&2
    tail -n 50 "$run/qemu.log" "$run/console.log" >&2
    exit 125
fi
exit "$status"
