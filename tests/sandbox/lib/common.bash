# Shared by the scripts that run from the sandbox's directory.

NIMC_SANDBOX=$(readlink -f "${BASH_SOURCE[0]%/*}/..")
export NIMC_SANDBOX
# shellcheck disable=SC2034  # used by the scripts that source this file
readonly SYSTEM_PATH=/usr/sbin:/usr/bin:/sbin:/bin SANDBOX_USERS=(tester neighbour)

die() {
    echo "sandbox: $*" >&2
    exit 1
}

# Whether this process is in the cluster's PID namespace.
inside_cluster() {
    [[ $(readlink /proc/self/ns/pid) == "$(<"$NIMC_SANDBOX/state/pid-namespace")" ]]
}

# await WHAT COMMAND...: wait until COMMAND succeeds, or give up and say that WHAT did not happen.
await() {
    local what=$1 deadline=$((SECONDS + 120))
    shift
    until "$@" &>/dev/null; do
        ((SECONDS < deadline)) || die "timed out waiting for $what"
        sleep 0.02
    done
}

# slurm_is_at_least RELEASE
slurm_is_at_least() {
    printf '%s\n' "$1" "$(slurmd -V | cut -d' ' -f2)" | sort --version-sort --check=quiet
}
