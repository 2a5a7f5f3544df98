# The guard with Ghidra 12.1.3, serving HTTP as an ordinary user. See docs/deploy.md.

FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo build --locked --release

FROM eclipse-temurin:21-jdk-noble AS ghidra
# hadolint ignore=DL3008
RUN apt-get update && apt-get install --yes --no-install-recommends g++ make unzip \
    && rm -rf /var/lib/apt/lists/*
ADD --checksum=sha256:93a5d11a9ad510622acaaf908c556a7b9b764d338e78a7567f3689bf5081fd54 \
    https://github.com/NationalSecurityAgency/ghidra/releases/download/Ghidra_12.1.3_build/ghidra_12.1.3_PUBLIC_20260817.zip \
    /ghidra.zip
RUN unzip -q /ghidra.zip -d /unpacked && mv /unpacked/ghidra_* /ghidra
# The release has a decompiler for x86-64 alone, and under emulation there would be no sandbox.
WORKDIR /ghidra/support/gradle
RUN [ "$(uname -m)" = x86_64 ] || ./gradlew --no-daemon buildNatives

FROM eclipse-temurin:21-jdk-noble
RUN useradd --uid 10001 --user-group --no-create-home --home-dir /data guard \
    && install -d -o guard -g guard -m 0700 /data \
    && install -d /samples
COPY --from=ghidra /ghidra /ghidra
COPY --from=build /source/target/release/ghidra-guard /usr/local/bin/
ENV GHIDRA_INSTALL_DIR=/ghidra \
    GHIDRA_GUARD_HOME=/data/state \
    GHIDRA_GUARD_CACHE=/data/cache \
    PROJECT_LOCATION=/data/projects \
    GHMCP_HTTP_HOST=0.0.0.0
USER 10001:10001
WORKDIR /samples
VOLUME /data
EXPOSE 1351
# Only a connection is tried, so that the check also holds with TLS.
HEALTHCHECK CMD ["bash", "-c", ": </dev/tcp/127.0.0.1/${GHMCP_HTTP_PORT:-1351}"]
ENTRYPOINT ["ghidra-guard"]
CMD ["serve", "--http"]
