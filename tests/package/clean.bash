# For the tests that install packages.

# clean_setup: for setup_file.
clean_setup() {
    if [[ ! -f /given/tracked ]]; then
        echo "these tests install packages, so they run only in the systems that tests/package/run makes" >&2
        return 1
    fi
    apt-get -qq update
}

# apt_get ARG...
apt_get() {
    eatmydata apt-get -qq --no-install-recommends "$@"
}
