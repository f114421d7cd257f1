# Debian with Node.js and npm. Its node binary is the one that ships.
ARG BUILD_BASE=docker.io/library/node:24-bookworm-slim
# glibc, no older than the build base's, and libstdc++. No shell is needed.
ARG RUNTIME_BASE=gcr.io/distroless/cc-debian12:latest

FROM ${BUILD_BASE} AS build
RUN apt-get update && apt-get install -y --no-install-recommends gcc libc6-dev libcap2-bin
# Permitted, but not effective: with +ep the kernel refuses to start node in a container that lacks the capability.
# The addon raises it when a bind needs it.
RUN install -D "$(command -v node)" /out/usr/local/bin/node && setcap cap_net_bind_service=+p /out/usr/local/bin/node

WORKDIR /source
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts --no-audit --no-fund
COPY . .
# The kernel must start node itself: under no_new_privs, a detour through `env` would lose the capability.
# The flag keeps a container's memory limit from capping the young generation below what src/cli/heap.ts wants.
RUN npm run build \
    && mkdir -p /out/opt/portolan \
    && cp -r --parents LICENSE package.json bin/portolan.js dist native/udp.node /out/opt/portolan \
    && sed -i '1c #!/usr/local/bin/node --max-semi-space-size=4' /out/opt/portolan/bin/portolan.js \
    && chmod -R a+rX /out/opt && chmod 755 /out/opt/portolan/bin/portolan.js \
    && ln -s /opt/portolan/bin/portolan.js /out/usr/local/bin/portolan

FROM ${RUNTIME_BASE}
COPY --from=build /out/usr /usr
COPY --from=build /out/opt /opt
USER 65532:65532
WORKDIR /
EXPOSE 53/udp 53/tcp
ENTRYPOINT ["/usr/local/bin/portolan"]
