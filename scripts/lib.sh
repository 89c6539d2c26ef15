# shellcheck shell=bash
# What the scripts share: the list of packages, installing them, and building. Source it.

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
BUILD=$ROOT/build

BUILD_PACKAGES=(
  ca-certificates ccache cmake g++ mold ninja-build pkg-config protobuf-compiler
  protobuf-compiler-grpc tzdata
  libabsl-dev libboost1.81-dev libcli11-dev libcurl4-openssl-dev libfmt-dev libgrpc++-dev
  libjemalloc-dev libnats-dev libprotobuf-dev libprotozero-dev libre2-dev librocksdb-dev
  libsimdjson-dev libsnappy-dev libspdlog-dev libssl-dev libxxhash-dev libyaml-cpp-dev libzstd-dev
  libc-ares-dev libcpp-jwt-dev libcsv-dev libicu-dev libpugixml-dev libsodium-dev zlib1g-dev
)
TEST_PACKAGES=(
  curl dpkg-dev file iproute2 libbenchmark-dev libfaketime libgmock-dev libgtest-dev openssl
  python3-aiosmtpd python3-grpc-tools python3-grpcio python3-numpy python3-prometheus-client
  python3-icalendar python3-pytest python3-pytest-xdist python3-requests python3-snappy python3-yaml
  rapidjson-dev
)
# shellcheck disable=SC2034  # the scripts that source this use it
SANITIZER_PACKAGES=(clang-19 libclang-rt-19-dev llvm-19)
# Installing these would start their services, so they are only unpacked, under build/peers.
PEER_PACKAGES=(
  nats-server prometheus prometheus-alertmanager prometheus-node-exporter promtool victoria-metrics
)
# They come from Debian's testing release, because Debian 12's are years old. No version is named,
# since a mirror keeps only the newest.
PEER_RELEASE=forky
# Debian has no Kubernetes API server and no MinIO, so these come from conda-forge, if micromamba is
# installed.
CONDA_PACKAGES=(etcd kubernetes-client kubernetes-helm kubernetes-server minio-server)

say() { printf '==> %s\n' "$*" >&2; }

# Debian's Python has Debian's modules, whichever python3 comes first on the PATH.
debian_python() { /usr/bin/python3 "$@"; }

as_root() {
  if [ "$(id -u)" = 0 ]; then
    "$@"
  elif command -v sudo >/dev/null; then
    say "this needs root, so it runs with sudo: $*"
    sudo "$@"
  else
    say "this needs root, and there is no sudo; run it as root and try again: $*"
    return 1
  fi
}

install_packages() {
  if ! command -v dpkg-query >/dev/null; then
    say "this is not Debian, so nothing is installed for you; the equivalents of these are needed: $*"
    return
  fi
  local package missing=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f ' ${db:Status-Status}' "$package" 2>/dev/null) == *" installed"* ]] ||
      missing+=("$package")
  done
  [ ${#missing[@]} -gt 0 ] || return 0
  say "installing ${missing[*]}"
  as_root apt-get update -qq
  as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
}

# The address from which this machine's apt gets Debian itself.
debian_mirror() {
  local codename
  codename=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
  # shellcheck disable=SC2016  # apt fills these in
  apt-get indextargets --no-release-info --format '$(RELEASE) $(COMPONENT) $(REPO_URI)' |
    awk -v codename="$codename" '($1 == codename || $1 ~ /^(old)*stable$/) && $2 == "main" { print $3 }' |
    awk '/debian\/?$/ { print; found = 1; exit } NR == 1 { first = $0 } END { if (!found) print first }'
}

# Downloads PEER_PACKAGES into the current folder. apt gets a source list and package lists of its
# own there, so that it needs no root and changes nothing on the machine.
download_peers() {
  local mirror=${TOCSIN_DEBIAN_MIRROR:-$(debian_mirror)}
  if [ -z "$mirror" ]; then
    say "apt's sources name no Debian mirror; set TOCSIN_DEBIAN_MIRROR to the address of one"
    return 1
  fi
  mkdir -p lists/partial empty
  echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $PEER_RELEASE main" >sources.list
  # It reads the machine's settings, such as a proxy, but runs none of their hooks.
  printf '#clear APT::Update::%s;\n' Pre-Invoke Post-Invoke Post-Invoke-Success >apt.conf
  local apt=(
    apt-get -qq -c "$PWD/apt.conf" -o Dir::Etc::sourcelist="$PWD/sources.list"
    -o Dir::Etc::sourceparts="$PWD/empty" -o Dir::Etc::preferencesparts="$PWD/empty"
    -o Dir::Etc::preferences=/dev/null -o Dir::State::lists="$PWD/lists" -o Dir::State::status=/dev/null
    -o Dir::Cache="$PWD" -o APT::Default-Release= -o APT::Sandbox::User="$(id -un)"
    -o Acquire::Languages=none -o Acquire::Retries=3
  )
  "${apt[@]}" update --error-on=any >&2
  "${apt[@]}" download "${PEER_PACKAGES[@]}" >&2
}

# Leaves the programs in build/peers/usr, and their versions in build/peers/versions.
unpack_peers() (
  peers=$BUILD/peers wanted="$PEER_RELEASE: ${PEER_PACKAGES[*]}"
  [ "$(cat "$peers/packages" 2>/dev/null)" != "$wanted" ] || return 0
  say "unpacking ${PEER_PACKAGES[*]} of Debian $PEER_RELEASE under build/peers"
  mkdir -p "$peers"
  scratch=$(mktemp -d "$peers/unpacking.XXXXXX")
  trap 'rm -rf "$scratch"' EXIT
  cd "$scratch" || exit
  download_peers
  for archive in *.deb; do
    dpkg -x "$archive" .
    dpkg-deb --show "$archive" | tee -a versions >&2
  done
  rm -rf "${peers:?}/usr"
  mv usr versions "$peers"
  echo "$wanted" >"$peers/packages"
)

# Leaves the programs in build/peers/conda/bin.
install_conda_peers() {
  local prefix=$BUILD/peers/conda wanted=${CONDA_PACKAGES[*]}
  [ "$(cat "$prefix/packages" 2>/dev/null)" != "$wanted" ] || return 0
  if ! command -v micromamba >/dev/null; then
    say "micromamba is not on the PATH, so the tests that need Kubernetes, Helm or MinIO will be skipped"
    return 0
  fi
  say "installing $wanted of conda-forge under build/peers"
  micromamba create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge \
    "${CONDA_PACKAGES[@]}" >&2
  echo "$wanted" >"$prefix/packages"
}

# The official clients and the OpenID Connect provider that tests run.
install_sdks() (cd "$ROOT/tests/e2e/sdk" && npm ci --ignore-scripts --prefer-offline --loglevel=error >&2)

# configure FOLDER [CMAKE_OPTION...]
configure() {
  local folder=$1
  shift
  mkdir -p "$folder"
  cmake -S "$ROOT" -B "$folder" -G Ninja "$@" >"$folder/configure.log"
}

# compile FOLDER [TARGET...]
compile() {
  local folder=$1
  shift
  # One job a core: Ninja's default of two more only adds to the memory needed.
  ninja -C "$folder" -j "$(nproc)" "$@" >&2
}

# Everything in build/: the server, the unit tests and the benchmarks.
configure_all() {
  install_packages "${BUILD_PACKAGES[@]}" "${TEST_PACKAGES[@]}"
  "$ROOT/scripts/console" prepare
  configure "$BUILD" -DTOCSIN_TESTS=ON -DTOCSIN_BENCHMARKS=ON
}

run_unit_tests() { ctest --test-dir "$1" --output-on-failure --no-tests=error -j "$(nproc)"; }
