# The guest's hosts and their NICs. Soft-RoCE works only in the first network namespace, so all hosts share that one,
# and a node's own mounts hide the other node's devices.

# fabric_create_port NUMBER: fabNUMBER and rxeNUMBER.
fabric_create_port() {
    local name=fab$1 own=$FAB_NET.$1 peer=$FAB_NET.$((3 - $1)) device address
    for device in /sys/class/net/eth*; do
        read -r address <"$device/address"
        [[ $address != *:0$1 ]] || break
    done
    # What is sent to the peer must cross the wire, although its address is a local one too.
    ip -batch - <<END
link set ${device##*/} name $name mtu $FAB_MTU
address add $own/24 dev $name
link set $name up
route add $peer dev $name src $own table $1
rule add preference 10 from $own to $own lookup local
rule add preference 20 iif lo to $peer lookup $1
END
    rdma link add "rxe$1" type rxe netdev "$name"
}

fabric_create() {
    modprobe -a virtio_net virtio_blk crc32_generic rdma_rxe ib_uverbs rdma_ucm
    sysctl -qw net.ipv6.conf.{all,default}.disable_ipv6=1 net.ipv4.conf.all.{accept_local,arp_ignore}=1
    ip rule add preference 100 lookup local
    ip rule delete preference 0
    fabric_create_port 1
    fabric_create_port 2
    chmod 666 /dev/infiniband/*
}

# show_only DIRECTORY ENTRY...
show_only() {
    local view
    view=$(mktemp -d /run/view.XXXXXX)
    chmod 755 "$view"
    (cd "$1" && cp -a "${@:2}" "$view")
    mount --bind "$view" "$1"
}

# node_boot NUMBER: set up a node, from inside its namespaces.
node_boot() {
    local verbs=uverbs$(($1 - 1))
    echo "n$1" >/proc/sys/kernel/hostname
    mount -t tmpfs -o mode=755 tmpfs /run
    mount -t tmpfs -o mode=755 tmpfs /var/spool
    mount -t tmpfs -o mode=1777 tmpfs /dev/shm
    mount -t tmpfs -o mode=1777 tmpfs "$NIMC_SANDBOX/tmp"
    # Like irqbalance itself, its socket is the whole machine's.
    mkdir /run/irqbalance
    mount --bind /tmp/irqbalance /run/irqbalance
    # Not the whole class, where interfaces that are made later must still appear.
    mount -t tmpfs -o ro,mode=755 tmpfs "$(readlink -f "/sys/class/net/fab$((3 - $1))/..")"
    show_only /sys/class/infiniband "rxe$1"
    show_only /sys/class/infiniband_verbs abi_version "$verbs"
    show_only /dev/infiniband rdma_cm "$verbs"
}

# guest_create_node NUMBER
guest_create_node() {
    hold_namespaces "n$1" --uts --mount
    on "n$1" bash -ec "$(declare -f show_only node_boot); node_boot $1"
}
