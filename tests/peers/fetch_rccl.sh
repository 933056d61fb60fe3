#!/usr/bin/env bash
# Puts Debian's build of RCCL 5.4.3 where tests/system/test_rccl.py looks for it. It downloads 125 MB
# from the Debian mirror that apt already uses, once, and installs nothing.
set -euo pipefail

cache=${XDG_CACHE_HOME:-$HOME/.cache}/shmemcap-rccl
[[ -f $cache/librccl.so.1.0 ]] && exit

# shellcheck disable=SC2016
mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Label: Debian' | sed -n 1p)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
mkdir -p lists/partial "$cache"
echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] ${mirror:?is not Debian} trixie main" >list
options=(-qq -o "Dir::Etc::SourceList=$work/list" -o Dir::Etc::SourceParts=- -o "Dir::State::Lists=$work/lists"
	-o "Dir::Cache=$work" -o APT::Sandbox::User="$(id -un)")
apt-get "${options[@]}" update
apt-get "${options[@]}" download librccl1
dpkg-deb -x librccl1_5.4.3*.deb files
mv files/usr/lib/*/librccl.so.1.0 "$cache/partial"
mv "$cache/partial" "$cache/librccl.so.1.0"
