# shellcheck shell=bash disable=SC2034
# To be sourced from the project's root. The Dockerfile is the one place that names the image's bases.
default_base() { sed -n "s/^ARG $1=//p" Dockerfile; }

image_node_major=$(default_base BUILD_BASE | sed -En 's/.*\/node:([0-9]+).*/\1/p')
: "${image_node_major:?the Dockerfile names no release of Node in BUILD_BASE}"
