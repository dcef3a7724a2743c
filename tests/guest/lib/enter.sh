# shellcheck shell=sh
# Sourced by the shell of each call from outside: run its arguments in the guest's working directory and environment.
export NIMC_SANDBOX
export PATH="$NIMC_SANDBOX/stage/bin:$NIMC_SANDBOX/bin:$NIMC_SANDBOX/stage/libexec/nimc:/usr/sbin:/usr/bin:/sbin:/bin"
export TMPDIR="$NIMC_SANDBOX/tmp"
# UCX and Open MPI pass over soft-RoCE unless they are told to use it.
export UCX_TLS=rc_verbs,ud_verbs,self UCX_IB_GID_INDEX=1 UCX_UD_VERBS_ETH_DGID_CHECK=n
export OMPI_MCA_pml=ucx OMPI_MCA_pml_ucx_tls=any OMPI_MCA_pml_ucx_devices=any OMPI_MCA_btl=self OMPI_MCA_osc=ucx
unset SSH_CLIENT SSH_CONNECTION
cd "$NIMC_SANDBOX/work" || exit
# Every process is dear under emulation, and the sandbox's `on` starts six.
if [ $# -ge 3 ] && [ "$1" = on ] && [ -f "../state/$2.pid" ]; then
    read -r host <"../state/$2.pid"
    shift 2
    [ "$host" = 1 ] || set -- nsenter --target "$host" --mount --uts --wdns="$PWD" -- "$@"
fi
# In a child, so that death by a signal becomes a status.
(exec "$@")
exit
