# shellcheck shell=bash
# To be sourced. Installs programs that are missing, and keeps them for the next run.
tools=${CI_TOOLS:-$HOME/.cache/portolan-ci}

from_debian() { # from_debian PACKAGE...
  [[ $(dpkg-query -Wf '${db:Status-Status}\n' "$@" 2>&1 | sort -u) != installed ]] || return 0
  apt-get update -qq >&2
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-upgrade --no-install-recommends "$@" >&2
}

from_conda() { # from_conda FOLDER PROGRAM PACKAGE...
  [[ -x $1/bin/$2 ]] || micromamba create -q -y -p "$1" -c conda-forge "${@:3}" >&2
}

node_from_conda() { # node_from_conda MAJOR     It goes into $tools/node-MAJOR.
  from_conda "$tools/node-$1" node "nodejs=$1"
}
