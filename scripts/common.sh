# Sourced by the other scripts. Their own messages go to standard error: standard output is the program's.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
# Where the tools come from if the system's do not suffice.
environment=${TOYC_ENVIRONMENT:-$root/build/environment}

has_environment() { [[ -e $environment/toyc-ready ]]; }

enter_environment() {
  export PATH=$environment/bin:$PATH CONDA_PREFIX=$environment CMAKE_PREFIX_PATH=$environment CXX=$environment/bin/g++
}

# Makes the environment from environment.yml. Fails if nothing on PATH can.
create_environment() {
  local tool
  tool=$(type -P micromamba || type -P mamba || type -P conda) || return 1
  echo "Installing the tools from conda-forge into $environment" >&2
  CONDA_ALWAYS_YES=true MAMBA_ALWAYS_YES=true \
    "$tool" env create --quiet --prefix "$environment" --file "$root/environment.yml" >&2 </dev/null || exit
  touch "$environment/toyc-ready"
  enter_environment
}

# Asking sudo without the right to would be reported to the administrator.
may_sudo() { command -v sudo >/dev/null && { [[ " $(id -nG) " =~ \ (sudo|admin|wheel)\  ]] || sudo -n -v 2>/dev/null; }; }

# Installs those of the named Debian packages that are missing. Fails, having installed none, if it cannot.
install_packages() {
  if has_environment; then return; fi
  command -v apt-get >/dev/null || return 1
  local package missing=() sudo=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  if ((EUID != 0)); then
    may_sudo || return 1
    sudo=(sudo)
  fi
  echo "Installing ${missing[*]}${sudo:+ (with sudo)}" >&2
  "${sudo[@]}" apt-get update -qq >&2 </dev/null
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2 </dev/null
}

build_toyc() {
  "$root/scripts/build"
  if has_environment; then enter_environment; fi
}

if has_environment; then enter_environment; fi
