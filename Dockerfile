# Debian with Node.js, its licence in /usr/local/LICENSE, and npm. Its node binary is the one that ships.
ARG BUILD_BASE=docker.io/library/node:26-trixie-slim
# glibc, no older than the build base's, and libstdc++. No shell is needed.
ARG RUNTIME_BASE=gcr.io/distroless/cc-debian13:nonroot

FROM ${BUILD_BASE} AS build
RUN apt-get update && apt-get install -y --no-install-recommends gcc libatomic1 libc6-dev libcap2-bin
# Permitted, but not effective: with +ep the kernel refuses to start node in a container that lacks the capability.
# The addon raises it when a bind needs it.
RUN install -D "$(command -v node)" /out/usr/local/bin/node && setcap cap_net_bind_service=+p /out/usr/local/bin/node
# Node needs libatomic, which the runtime base lacks. Scanners find a distroless image's packages in status.d.
RUN cp --parents --dereference "/usr/lib/$(gcc -print-multiarch)/libatomic.so.1" /usr/share/doc/libatomic1/copyright /out \
    && mkdir -p /out/var/lib/dpkg/status.d \
    && dpkg-query --status libatomic1 >/out/var/lib/dpkg/status.d/libatomic1

WORKDIR /source
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts --no-audit --no-fund
COPY . .
# The kernel must start node itself: under no_new_privs, a detour through `env` would lose the capability.
# The flag keeps a container's memory limit from capping the young generation below what src/memory/heap-growth.ts wants.
RUN SHIPPED_NODE_LICENSE=/usr/local/LICENSE npm run build \
    && mkdir -p /out/opt/portolan \
    && cp -r --parents LICENSE package.json bin/portolan.js dist native/udp.node /out/opt/portolan \
    && sed -i '1c #!/usr/local/bin/node --max-semi-space-size=4' /out/opt/portolan/bin/portolan.js \
    && chmod -R a+rX /out/opt && chmod 755 /out/opt/portolan/bin/portolan.js \
    && ln -s /opt/portolan/bin/portolan.js /out/usr/local/bin/portolan

FROM ${RUNTIME_BASE}
COPY --from=build /out/usr /usr
COPY --from=build /out/var /var
COPY --from=build /out/opt /opt
USER 65532:65532
WORKDIR /
# A library that the runtime base lacks fails the build, and not the first Pod.
RUN ["/usr/local/bin/portolan", "-version"]
EXPOSE 53/udp 53/tcp
ENTRYPOINT ["/usr/local/bin/portolan"]
